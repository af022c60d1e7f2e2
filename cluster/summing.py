"""Sums over the ranks that come out the same, bit for bit, wherever the ranks run.

Gloo's ring adds an element in an order that depends on its place in the buffer, and DDP lays its
buffers out anew after the first step. A resumed run would then differ from one that never stopped.
"""

import torch
from torch import distributed
from torch.nn import functional


def sum_over_ranks(tensor: torch.Tensor) -> None:
    """In place, adding in rank order on the CPU. The tensor must be contiguous."""
    count = distributed.get_world_size()
    if tensor.is_cuda or count == 2:
        distributed.all_reduce(tensor)
        return
    flat = tensor.view(-1)
    padded = functional.pad(flat, (0, -len(flat) % count))
    slices = torch.empty_like(padded)
    distributed.all_to_all_single(slices, padded)
    total, *others = slices.view(count, -1)
    for other in others:
        total += other
    distributed.all_gather_into_tensor(padded, total)
    flat.copy_(padded[: len(flat)])


def average_bucket(_: object, bucket: distributed.GradBucket) -> torch.futures.Future[torch.Tensor]:
    """A communication hook for DDP."""
    gradients = bucket.buffer().div_(distributed.get_world_size())
    sum_over_ranks(gradients)
    done = torch.futures.Future[torch.Tensor]()
    done.set_result(gradients)
    return done
