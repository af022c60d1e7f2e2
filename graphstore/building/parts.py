"""Edges that are read where they are needed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Parts:
    """`read(item)` gives the chunks of one item, such as a file. On a cluster, a worker calls it.

    If `read` is a generator, `finished(item, what it returned)` is then called in the driver.
    """

    read: Callable[[Any], Any]
    items: Iterable[Any]
    finished: Callable[[Any, Any], object] = lambda item, outcome: None

    def __iter__(self) -> Iterator[Any]:
        for item in self.items:
            self.finished(item, (yield from self.read(item)))
