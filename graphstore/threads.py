"""Using the other cores. NumPy, Arrow and the kernels all release the GIL."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")
# `map`, or something that computes the same on other machines, as `cluster.Spread` does.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def one_ahead(items: Iterable[T]) -> Iterator[T]:
    """Make the next item in another thread while the caller works on this one."""
    iterator = iter(items)
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, iterator, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, iterator, None)
            yield item
