"""Region features from the box head of a frozen torchvision Faster R-CNN."""

import pickle
import struct
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import nn
from torchvision.models import detection
from torchvision.ops import FrozenBatchNorm2d

from graphstore import InputError


class FasterRcnnRegions(nn.Module):
    """ResNet-50 with FPN; `weights` is a state dict's file, or None for torchvision's COCO_V1."""

    def __init__(self, weights: Path | None, short_side: int) -> None:
        super().__init__()
        state = _read_weights(weights) if weights else _coco_weights()
        classes = state.get("roi_heads.box_predictor.cls_score.bias", torch.empty(91))
        self.detector = detection.fasterrcnn_resnet50_fpn(
            weights=None,
            weights_backbone=None,
            num_classes=len(classes),
            min_size=short_side,
            max_size=round(short_side * 1333 / 800),
        )
        # Only ordinary batch norm counts its batches. Without the counts these are COCO_V1's
        # frozen layers, or descend from them, and those have no epsilon.
        if not any(name.endswith("num_batches_tracked") for name in state):
            _freeze_batch_norm(self.detector)
        try:
            self.detector.load_state_dict(state)
        except RuntimeError:
            raise InputError(f"{weights}: not the weights of fasterrcnn_resnet50_fpn") from None

    def forward(self, image: torch.Tensor, boxes: torch.Tensor) -> torch.Tensor:
        """(3, H, W) in [0, 1] and (N, 4) pixel corners -> (N, 1024)."""
        batch, (scaled,) = self.detector.transform([image], [{"boxes": boxes}])
        maps, heads = self.detector.backbone(batch.tensors), self.detector.roi_heads
        return heads.box_head(heads.box_roi_pool(maps, [scaled["boxes"]], batch.image_sizes))


def _freeze_batch_norm(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.BatchNorm2d):
            setattr(module, name, FrozenBatchNorm2d(child.num_features, eps=0.0))
        else:
            _freeze_batch_norm(child)


def _coco_weights() -> dict[str, torch.Tensor]:
    weights = detection.FasterRCNN_ResNet50_FPN_Weights.COCO_V1
    try:
        return dict(weights.get_state_dict(check_hash=True, weights_only=True))
    except OSError as error:
        raise InputError(
            f"{weights.url}: cannot download the COCO weights ({error}). Pass that file as "
            "--weights, or use a hub model: --backbone facebook/detr-resnet-50"
        ) from None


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
