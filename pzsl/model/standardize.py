"""Inputs centred, or also scaled to about unit variance."""

import numpy as np
import torch
from torch import nn


class Standardize(nn.Module):
    """Its statistics are buffers, so a checkpoint restores them."""

    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(self, examples: np.ndarray) -> None:
        super().__init__()
        variance = examples.var(axis=0, dtype=np.float64)
        # The floor keeps a column that hardly varies in training from exploding later.
        floor = 0.01 * variance.sum() / max(1, len(variance)) or 1.0
        mean = examples.mean(axis=0, dtype=np.float64)
        self.register_buffer("mean", torch.from_numpy(mean).float())
        self.register_buffer("scale", torch.from_numpy((variance + floor) ** -0.5).float())

    def forward(self, inputs: np.ndarray | torch.Tensor) -> torch.Tensor:
        return torch.as_tensor(inputs).to(self.mean, copy=True).sub_(self.mean).mul_(self.scale)


class Centre(nn.Module):
    mean: torch.Tensor

    def __init__(self, examples: torch.Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", examples.mean(0).nan_to_num())

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return inputs - self.mean
