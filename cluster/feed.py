"""Batches made, and moved to the device, one step ahead of the loop that takes them."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from graphstore.threads import one_ahead

T = TypeVar("T")


class Feed(Generic[T]):
    """Each array in a batch, however deep in tuples, lists and dicts, becomes a device tensor.

    For a GPU they are pinned, and copied on a stream of their own while the last step computes.
    `waited` is the seconds that the loop has spent waiting.
    """

    def __init__(self, batches: Iterable[T], device: torch.device) -> None:
        self.waited = 0.0
        self._batches: Iterator[Any] = (
            _overlapped(batches, device)
            if device.type == "cuda"
            else (_with_tensors(lambda tensor: tensor.to(device), batch) for batch in batches)
        )

    def __iter__(self) -> "Feed[T]":
        return self

    def __next__(self) -> T:
        start = time.perf_counter()
        try:
            return next(self._batches)
        finally:
            self.waited += time.perf_counter() - start


def _with_tensors(move: Callable[[torch.Tensor], torch.Tensor], batch: Any) -> Any:
    return tree_map_only((np.ndarray, torch.Tensor), lambda a: move(torch.as_tensor(a)), batch)


def _overlapped(batches: Iterable[Any], device: torch.device) -> Iterator[Any]:
    copying = torch.cuda.Stream(device)

    def send(batch: Any) -> tuple[Any, torch.cuda.Event]:
        with torch.cuda.device(device), torch.cuda.stream(copying):
            moved = _with_tensors(lambda t: t.pin_memory().to(device, non_blocking=True), batch)
            return moved, copying.record_event()

    for batch, arrival in one_ahead(map(send, batches)):
        computing = torch.cuda.current_stream(device)
        computing.wait_event(arrival)
        for leaf in tree_leaves(batch):
            if isinstance(leaf, torch.Tensor):
                # Or the next copy could reuse its memory while this step still reads it.
                leaf.record_stream(computing)
        yield batch
