"""One trainer's place among its peers. A plain process is rank 0 of 1."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypeVar

import numpy as np
import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from cluster.feed import Feed
from cluster.summing import average_bucket, sum_over_ranks

T = TypeVar("T")
Precision = Literal["auto", "float32", "bfloat16"]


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
        return self.gather_each([rows], [total])[0]

    def gather_each(
        self, tensors: Sequence[torch.Tensor], totals: Sequence[int]
    ) -> Sequence[torch.Tensor]:
        """`gather` for several tensors with rows of one shape, in a single exchange."""
        if self.count == 1:
            return tensors
        ends = np.cumsum(totals)
        own = np.concatenate(
            [self.share(np.arange(e - n, e)) for e, n in zip(ends, totals, strict=True)]
        )
        places = torch.from_numpy(own).to(self.device, non_blocking=True)
        return _Gather.apply(torch.cat(list(tensors)), places, sum(totals)).split(list(totals))

    def distribute(self, model: nn.Module) -> nn.Module:
        """The model on this rank's device, with gradients averaged over the ranks."""
        model.to(self.device)
        if self.count == 1:
            return model
        wrap = partial(
            DistributedDataParallel, broadcast_buffers=False, gradient_as_bucket_view=True
        )
        if self.device.type != "cpu":
            return wrap(model)
        # On the CPU no sum overlaps the backward pass, and each bucket would be one more wait.
        wrapped = wrap(model, bucket_cap_mb=256)
        wrapped.register_comm_hook(None, average_bucket)
        return wrapped

    def feed(self, batches: Iterable[T]) -> Feed[T]:
        """The batches, with their arrays as tensors on this rank's device."""
        return Feed(batches, self.device)

    def precision(self, wanted: Precision = "auto") -> Precision:
        """`auto` is bfloat16 on a GPU that has it, and float32 elsewhere."""
        if wanted != "auto":
            return wanted
        has_it = self.device.type == "cuda" and torch.cuda.is_bf16_supported(False)
        return "bfloat16" if has_it else "float32"

    def autocast(self, precision: Precision = "auto") -> torch.autocast:
        """Mixed precision for a forward pass. Bfloat16 has float32's range, so needs no scaler."""
        mixed = self.precision(precision) == "bfloat16"
        return torch.autocast(self.device.type, torch.bfloat16, enabled=mixed)

    def mean(self, value: torch.Tensor | float) -> float:
        total = torch.as_tensor(value).detach().to("cpu", torch.float64, copy=True)
        if self.count > 1:
            sum_over_ranks(total)
        return float(total) / self.count

    def all(self, value: T) -> list[T]:
        """Each rank's `value`, in rank order."""
        values = [value] * self.count
        if self.count > 1:
            distributed.all_gather_object(values, value)
        return values

    def from_first(self, make: Callable[[], T]) -> T:
        """What `make` gives on rank 0, which alone calls it."""
        box: list[Any] = [None if self.index else make()]
        if self.count > 1:
            distributed.broadcast_object_list(box)
        return box[0]


class _Gather(torch.autograd.Function):
    """A sum over zero-padded rows, which every backend supports for uneven parts."""

    @staticmethod
    def forward(context: Any, rows: torch.Tensor, own: torch.Tensor, total: int) -> torch.Tensor:
        context.own = own
        whole = rows.new_zeros(total, *rows.shape[1:]).index_copy_(0, own, rows)
        sum_over_ranks(whole)
        return whole

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        whole = gradients[0].clone(memory_format=torch.contiguous_format)
        sum_over_ranks(whole)
        return whole[context.own], None, None
