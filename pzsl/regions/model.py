"""A frozen backbone, loaded by whichever process first calls it."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torchvision.transforms.functional import to_tensor

from cluster.rank import best_device
from graphstore import InputError
from pzsl.data.images import read_image

FASTER_RCNN = "faster-rcnn"


class RegionModel:
    def __init__(self, backbone: str, weights: Path | None, short_side: int) -> None:
        # Workers start in another folder.
        self._backbone = str(Path(backbone).absolute()) if Path(backbone).is_dir() else backbone
        self._weights, self._short_side = weights and weights.absolute(), short_side

    def __call__(self, work: tuple[Path, np.ndarray]) -> np.ndarray:
        """(an image, its boxes) -> (boxes, D) float16."""
        (file, boxes), model, device = work, self._model, best_device()
        image = to_tensor(read_image(file))
        inside = np.clip(boxes, 0, [image.shape[2], image.shape[1]] * 2).astype(np.float32)
        with torch.inference_mode():
            features = model(image.to(device), torch.from_numpy(inside).to(device)).half()
        if not features.isfinite().all():
            raise InputError(
                f"{file}: the backbone's features do not fit in float16; check its weights"
            )
        return features.cpu().numpy()

    @cached_property
    def _model(self) -> Any:
        from pzsl.regions.faster_rcnn import FasterRcnnRegions
        from pzsl.regions.hub_backbone import HubRegions

        model = (
            FasterRcnnRegions(self._weights, self._short_side)
            if self._backbone == FASTER_RCNN
            else HubRegions(self._backbone, self._short_side)
        )
        return model.to(best_device()).eval()
