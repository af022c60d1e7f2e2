"""One trainer's place among its peers. A plain process is rank 0 of 1."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import distributed, nn


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@dataclass(frozen=True, kw_only=True)
class Rank:
    index: int = 0
    count: int = 1
    device: torch.device = field(default_factory=best_device)
    # Hands a small object to whoever launched the job.
    report: Callable[[Any], None] = lambda _: None

    def share(self, items: np.ndarray) -> np.ndarray:
        """This rank's part of `items`, which may be empty."""
        return items[self.index :: self.count]

    def gather(self, rows: torch.Tensor, total: int) -> torch.Tensor:
        """Undo `share`: all `total` rows from each rank's part, with gradients flowing back."""
        return rows if self.count == 1 else _Gather.apply(rows, total, self)

    def distribute(self, model: nn.Module) -> nn.Module:
        """The model on this rank's device, with gradients averaged over the ranks."""
        model.to(self.device)
        if self.count == 1:
            return model
        return nn.parallel.DistributedDataParallel(
            model, broadcast_buffers=False, gradient_as_bucket_view=True
        )

    def mean(self, value: torch.Tensor) -> float:
        value = value.detach().clone()
        if self.count > 1:
            distributed.all_reduce(value)
        return float(value) / self.count


class _Gather(torch.autograd.Function):
    """A sum over zero-padded rows, which every backend supports for uneven parts."""

    @staticmethod
    def forward(context: Any, rows: torch.Tensor, total: int, rank: Rank) -> torch.Tensor:
        context.own = slice(rank.index, None, rank.count)
        whole = rows.new_zeros(total, *rows.shape[1:])
        whole[context.own] = rows
        distributed.all_reduce(whole)
        return whole

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        whole = gradients[0].clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(whole)
        return whole[context.own], None, None
