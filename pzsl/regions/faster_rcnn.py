"""Region features from the box head of a frozen torchvision Faster R-CNN."""

import pickle
import struct
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import safetensors
import safetensors.torch
import torch
from PIL import Image
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights
from torchvision.models import detection

from graphstore import InputError
from pzsl.regions.model import REGIONS_AT_ONCE, as_tensor
from pzsl.regions.pyramid import pyramid_under

_COCO = detection.FasterRCNN_ResNet50_FPN_Weights.COCO_V1.meta["categories"]


class FasterRcnnRegions(nn.Module):
    """ResNet-50 with FPN; `weights` is a state dict's file."""

    def __init__(self, weights: Path, short_side: int, maps: bool = False) -> None:
        super().__init__()
        state = _read_weights(weights)
        classes = len(state.get("roi_heads.box_predictor.cls_score.bias", _COCO))
        self.detector = detection.fasterrcnn_resnet50_fpn(
            weights=None,
            weights_backbone=None,
            num_classes=classes,
            min_size=short_side,
            max_size=round(short_side * 1333 / 800),
        )
        try:
            self.detector.load_state_dict(state)
        except RuntimeError:
            raise InputError(f"{weights}: not the weights of fasterrcnn_resnet50_fpn") from None
        # Only ordinary batch norm counts its batches. Without the counts these are COCO_V1's
        # frozen layers, or descend from them, and those have no epsilon.
        is_frozen = not any(name.endswith("num_batches_tracked") for name in state)
        _fold_batch_norm(self.detector, eps=0 if is_frozen else 1e-5)
        self.shape = (256, 7, 7) if maps else (1024,)
        self._head = nn.Identity() if maps else self.detector.roi_heads.box_head
        self._names = _COCO if classes == len(_COCO) else [""] * classes

    def prepare(
        self, image: torch.Tensor, boxes: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """(3, H, W) in [0, 1] and (N, 4) corners, as `forward` takes them."""
        batch, (scaled,) = self.detector.transform([image], [{"boxes": boxes}])
        return batch.tensors[0], scaled["boxes"]

    def forward(self, images: torch.Tensor, boxes: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """(N, *shape) for each image."""
        backbone, pool = self.detector.backbone, self.detector.roi_heads.box_roi_pool
        levels, features = pyramid_under(backbone.fpn, backbone.body(images), boxes), []
        for i, own in enumerate(boxes):
            maps = {name: level[i : i + 1] for name, level in levels.items()}
            parts = (pool(maps, [part], [images.shape[2:]]) for part in own.split(REGIONS_AT_ONCE))
            features.append(torch.cat(list(map(self._head, parts))))
        return features

    @torch.inference_mode()
    def detect(self, image: Image.Image) -> tuple[np.ndarray, list[str], np.ndarray]:
        """Corners, names and confidences. Only COCO's classes have names."""
        (found,) = self.detector([as_tensor(image)])
        names = [self._names[label] for label in found["labels"].tolist()]
        return found["boxes"].cpu().numpy(), names, found["scores"].cpu().numpy()


def _fold_batch_norm(network: nn.Module, eps: float) -> None:
    """Each becomes part of the convolution before it, which saves a pass over memory."""
    for module in list(network.modules()):
        for (_, conv), (name, norm) in pairwise(list(module.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                assert norm.running_mean is not None and norm.running_var is not None
                conv.weight, conv.bias = fuse_conv_bn_weights(
                    conv.weight,
                    None,
                    norm.running_mean,
                    norm.running_var,
                    eps,
                    norm.weight,
                    norm.bias,
                )
                setattr(module, name, nn.Identity())


def _read_weights(path: Path) -> dict[str, torch.Tensor]:
    try:
        if path.suffix.lower() == ".safetensors":
            return safetensors.torch.load_file(path)
        # Torch's restricted loader builds tensors and plain containers, and runs no code.
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (
        pickle.UnpicklingError,
        safetensors.SafetensorError,
        EOFError,
        LookupError,
        RuntimeError,
        ValueError,
        struct.error,
    ):
        state = None
    if not isinstance(state, dict) or not all(map(torch.is_tensor, state.values())):
        raise InputError(f"{path}: is not a state dict of plain tensors (.pth or .safetensors)")
    return state
