"""A string for each node, kept as Arrow keeps them: UTF-8 bytes and offsets."""

from bisect import bisect_left

import numpy as np

from graphstore.storage.reader import Group


class Strings:
    def __init__(self, group: Group, name: str) -> None:
        self._offsets, self._bytes = group.array(f"{name}_offsets"), group.array(f"{name}_bytes")
        self._order = group.array(f"{name}_order") if f"{name}_order" in group else None

    def take(self, ids: np.ndarray) -> list[str]:
        starts, stops = self._offsets.take(ids).tolist(), self._offsets.take(ids + 1).tolist()
        return [str(span.data, "utf-8", "replace") for span in map(self._bytes.span, starts, stops)]

    def find(self, value: str) -> int:
        """The node with this string, or -1."""
        wanted, count = value.encode(errors="surrogatepass"), len(self._offsets.values) - 1
        rank = bisect_left(range(count), wanted, key=self._encoded)
        return self._node(rank) if rank < count and self._encoded(rank) == wanted else -1

    def _node(self, rank: int) -> int:
        return rank if self._order is None else int(self._order.span(rank, rank + 1)[0])

    def _encoded(self, rank: int) -> bytes:
        node = self._node(rank)
        return self._bytes.span(*self._offsets.span(node, node + 2).tolist()).tobytes()
