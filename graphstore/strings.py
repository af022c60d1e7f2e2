"""A string for each node, kept as Arrow keeps them: UTF-8 bytes and offsets."""

from bisect import bisect_left
from functools import lru_cache

import numpy as np

from graphstore.storage.reader import Group

# One search takes as long as scanning this many nodes, and a few as long as importing Arrow.
_NODES_A_SEARCH, _FEW = 1000, 2000
_NODES_AT_ONCE = 1 << 22


class Strings:
    def __init__(self, group: Group, name: str) -> None:
        self._offsets, self._bytes = group.array(f"{name}_offsets"), group.array(f"{name}_bytes")
        self._order = group.array(f"{name}_order") if f"{name}_order" in group else None
        self._probed = lru_cache(1 << 14)(self._encoded)  # All searches begin alike.
        self._count = self._offsets.shape[0] - 1

    def take(self, ids: np.ndarray) -> list[str]:
        starts, stops = self._offsets.take(ids).tolist(), self._offsets.take(ids + 1).tolist()
        return [str(span.data, "utf-8", "replace") for span in map(self._bytes.span, starts, stops)]

    def find(self, values: list[str]) -> np.ndarray:
        """The node with each string, or -1."""
        wanted = [value.encode(errors="surrogatepass") for value in values]
        if len(wanted) < max(_FEW, self._count // _NODES_A_SEARCH):
            return np.array(list(map(self._search, wanted)), np.int64)
        return self._scan(wanted)

    def _scan(self, wanted: list[bytes]) -> np.ndarray:
        import pyarrow as pa
        import pyarrow.compute as pc

        distinct = pa.array(wanted, pa.large_binary()).dictionary_encode()
        nodes, step = np.full(len(distinct.dictionary), -1), max(_NODES_AT_ONCE, 4 * len(wanted))
        for first in range(0, self._count, step):
            offsets = self._offsets.span(first, min(first + step, self._count) + 1)
            if (np.diff(offsets) < 0).any():
                raise self._offsets.damaged_offsets()
            buffers = offsets - offsets[0], self._bytes.span(offsets[0], offsets[-1])
            own = pa.Array.from_buffers(
                pa.large_binary(), len(offsets) - 1, [None, *map(pa.py_buffer, buffers)]
            )
            places = pc.index_in(own, distinct.dictionary).fill_null(-1).to_numpy()
            nodes[places[places >= 0]] = first + np.flatnonzero(places >= 0)
        return nodes[distinct.indices.to_numpy()]

    def _search(self, wanted: bytes) -> int:
        rank = bisect_left(range(self._count), wanted, key=self._probed)
        return self._node(rank) if rank < self._count and self._probed(rank) == wanted else -1

    def _node(self, rank: int) -> int:
        return rank if self._order is None else int(self._order.span(rank, rank + 1)[0])

    def _encoded(self, rank: int) -> bytes:
        node = self._node(rank)
        return self._bytes.span(*self._offsets.span(node, node + 2).tolist()).tobytes()
