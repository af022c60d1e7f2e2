"""Sums over the ranks that come out the same, bit for bit, wherever the ranks run.

Gloo's ring adds an element in an order that depends on its place in the buffer, and DDP lays its
buffers out anew after the first step. A resumed run would then differ from one that never stopped.
"""

import torch
from torch import distributed
from torch.nn import functional

from cluster.shared_sums import SharedSums

_shared: SharedSums | None = None


def share_memory(seconds: float) -> None:
    """Called by every rank, if all are on one node. `seconds` is the deadline for each sum."""
    global _shared
    _shared = SharedSums.join(seconds)


def sum_over_ranks(tensor: torch.Tensor, divisor: int = 1) -> None:
    """In place, adding in rank order on the CPU. The tensor must be contiguous."""
    if _shared and tensor.is_cpu and tensor.dtype in (torch.float32, torch.float64):
        _shared.add_up(tensor.detach().view(-1).numpy(), divisor)
        return
    if tensor.is_cpu and distributed.get_world_size() > 2:
        _sum_in_order(tensor.view(-1))
    else:
        distributed.all_reduce(tensor)
    if divisor != 1:
        tensor /= divisor


def average_bucket(_: object, bucket: distributed.GradBucket) -> torch.futures.Future[torch.Tensor]:
    """A communication hook for DDP."""
    sum_over_ranks(bucket.buffer(), distributed.get_world_size())
    done = torch.futures.Future[torch.Tensor]()
    done.set_result(bucket.buffer())
    return done


def _sum_in_order(flat: torch.Tensor) -> None:
    count = distributed.get_world_size()
    padded = functional.pad(flat, (0, -len(flat) % count))
    slices = torch.empty_like(padded)
    distributed.all_to_all_single(slices, padded)
    total, *others = slices.view(count, -1)
    for other in others:
        total += other
    distributed.all_gather_into_tensor(padded, total)
    flat.copy_(padded[: len(flat)])
