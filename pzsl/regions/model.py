"""A frozen backbone, loaded by whichever process first calls it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from cluster.rank import best_device
from graphstore import InputError
from graphstore.threads import CORES
from pzsl.data.images import UnreadableImageError, read_image
from pzsl.regions.backbone import Backbone

REGIONS_AT_ONCE = 1024
# A CPU is quickest with a batch that its caches nearly hold.
_BATCH_PIXELS = {"cpu": 1 << 18, "cuda": 1 << 23}


class RegionModel:
    def __init__(self, backbone: Backbone) -> None:
        self._backbone = backbone

    def __call__(self, work: list[tuple[Path, np.ndarray]]) -> list[tuple[np.ndarray, str]]:
        """For each (file, boxes): the features and "", or zeros and why the file is unreadable."""
        shape, problems = self.network.shape, {}

        def decode(number: int) -> tuple[int, Image.Image, np.ndarray] | None:
            file, boxes = work[number]
            try:
                return number, read_image(file), boxes
            except UnreadableImageError as error:
                problems[number] = str(error)
                return None

        with ThreadPoolExecutor(CORES) as threads:
            found = dict(self.features(filter(None, threads.map(decode, range(len(work))))))
        return [
            (found[i], "") if i in found else (np.zeros((len(boxes), *shape), "f2"), problems[i])
            for i, (_, boxes) in enumerate(work)
        ]

    @torch.inference_mode()
    def features(
        self, images: Iterable[tuple[int, Image.Image, np.ndarray]]
    ) -> Iterator[tuple[int, np.ndarray]]:
        """(number, image, boxes) -> (number, float16 features), in any order.

        Only images of one size share a batch, since padding would change their features.
        """
        waiting, device = defaultdict(list), best_device()
        for number, image, boxes in images:
            inside = torch.from_numpy(np.clip(boxes, 0, image.size * 2).astype(np.float32))
            pixels, scaled = self.network.prepare(as_tensor(image), inside.to(device))
            waiting[pixels.shape].append((number, pixels, scaled))
            if len(waiting[pixels.shape]) * pixels[0].numel() >= _BATCH_PIXELS[device.type]:
                yield from self._run(waiting.pop(pixels.shape))
        for batch in waiting.values():
            yield from self._run(batch)

    def _run(self, batch: list[Any]) -> Iterator[tuple[int, np.ndarray]]:
        numbers, pixels, boxes = zip(*batch, strict=True)
        stacked = torch.stack(pixels).contiguous(memory_format=torch.channels_last)
        for number, features in zip(numbers, self.network(stacked, boxes), strict=True):
            if not (halved := features.half()).isfinite().all():
                weights = self._backbone.weights or self._backbone.name
                raise InputError(f"{weights}: gives features that do not fit in float16")
            yield number, halved.cpu().numpy()

    @cached_property
    def network(self) -> Any:
        network = self._backbone.load().eval()
        return network.to(best_device(), memory_format=torch.channels_last)


def as_tensor(image: Image.Image) -> torch.Tensor:
    """(3, H, W) in [0, 1]. It reaches the device as bytes."""
    return torch.from_numpy(np.array(image)).to(best_device()).permute(2, 0, 1) / 255
