"""A feature pyramid, computed only where boxes will read it.

Smoothing the two finest levels is a third of a detector's work, and only small boxes read them.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torchvision.ops import FeaturePyramidNetwork
from torchvision.ops.poolers import LevelMapper

# Images are padded to whole blocks of this many pixels.
_BLOCK = 32
_FINEST, _COARSEST, _PARTIAL_LEVELS = 2, 5, 2


def pyramid_under(
    fpn: FeaturePyramidNetwork, stages: dict[str, torch.Tensor], boxes: Sequence[torch.Tensor]
) -> dict[str, torch.Tensor]:
    """What `fpn(stages)` gives, under each image's `boxes` at their levels. The rest may be 0."""
    on_cpu = [each.cpu() for each in boxes]
    levels = [LevelMapper(_FINEST, _COARSEST)([each]) for each in on_cpu]
    maps, above = {}, None
    for level, (name, stage) in reversed(list(enumerate(stages.items()))):
        merged = fpn.inner_blocks[level](stage)
        if above is not None:
            # Each coarse cell is added to the four under it, with no upsampled copy.
            merged.unflatten(3, (-1, 2)).unflatten(2, (-1, 2)).add_(above[:, :, :, None, :, None])
        above, smooth = merged, fpn.layer_blocks[level][0]
        if level < _PARTIAL_LEVELS:
            readers = [each[own == level] for each, own in zip(on_cpu, levels, strict=True)]
            maps[name] = _smooth_under(smooth, merged, readers, stride=2 ** (_FINEST + level))
        else:
            maps[name] = smooth(merged).contiguous()
    return {name: maps[name] for name in stages}


def _smooth_under(
    smooth: nn.Conv2d, merged: torch.Tensor, boxes: list[torch.Tensor], stride: int
) -> torch.Tensor:
    (count, channels, height, width), side = merged.shape, _BLOCK // stride
    is_read = np.zeros((count, height // side, width // side), bool)
    for image, each in enumerate(boxes):
        # ROI-align widens a box to one cell, and interpolates with the next.
        for x1, y1, x2, y2 in (
            ((each + torch.tensor([0, 0, 2, 2]) * stride) // _BLOCK).int().tolist()
        ):
            is_read[image, y1 : y2 + 1, x1 : x2 + 1] = True
    smoothed = merged.new_zeros(count, channels, height // side, side, width // side, side)
    if is_read.any():
        image, row, column = torch.from_numpy(np.stack(is_read.nonzero())).to(merged.device)
        halo = torch.arange(-1, side + 1, device=merged.device)
        ys, xs = (row[:, None] * side + halo)[:, :, None], (column[:, None] * side + halo)[:, None]
        # Indices beyond the edge wrap round, and are then zeroed as the padding would be.
        blocks = merged.permute(0, 2, 3, 1)[image[:, None, None], ys % height, xs % width]
        blocks[(ys % height != ys) | (xs % width != xs)] = 0
        outputs = functional.conv2d(blocks.permute(0, 3, 1, 2), smooth.weight, smooth.bias)
        smoothed[image, :, row, :, column] = outputs
    return smoothed.view(merged.shape)
