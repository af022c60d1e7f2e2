"""The edges of a store, loaded shard by shard."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from graphstore.errors import InputError
from graphstore.storage.reader import Group, StoredArray


class Adjacency:
    """Local, uncompressed shards load at once. Others load when they are first sampled."""

    def __init__(self, store: Group, shards: Iterable[int] | None) -> None:
        self._store = store
        self._bounds: list[int] = store.attributes["shard_bounds"]
        self.num_shards = len(self._bounds) - 1
        self.shards = sorted(set(range(self.num_shards) if shards is None else shards))
        if not set(self.shards) <= set(range(self.num_shards)):
            raise InputError(f"{store.location}: has shards 0 to {self.num_shards - 1} only")
        self.indptr, self.indices = store.array("indptr"), store.array("indices")
        self._unloaded = set(range(self.num_shards))
        if self.indices.in_place:
            self._load_shards(self.shards)

    def shard_of(self, nodes: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._bounds, nodes, side="right") - 1

    def load(self, nodes: np.ndarray) -> None:
        """Make `indptr.values` and `indices.values` readable for these nodes."""
        if self._unloaded:
            needed = np.flatnonzero(np.bincount(self.shard_of(nodes))).tolist()
            self._load_shards(self._unloaded.intersection(needed))

    def into(self, node: int, column: str) -> np.ndarray:
        """A column's values for the edges into one node."""
        self._check_open(int(self.shard_of(np.asarray(node))))
        if column not in self._columns:
            raise InputError(f"{self._store.location}: its edges have no {column}")
        return self._columns[column].span(*self.indptr.span(node, node + 2).tolist())

    @cached_property
    def _columns(self) -> dict[str, StoredArray]:
        names = (name for name in ("types", "weights") if name in self._store)
        return {"indices": self.indices} | {name: self._store.array(name) for name in names}

    def _load_shards(self, shards: Iterable[int]) -> None:
        for shard in shards:
            self._check_open(shard)
            offsets = self.indptr.span(self._bounds[shard], self._bounds[shard + 1] + 1)
            self.indices.span(int(offsets[0]), int(offsets[-1]))
            self._unloaded.discard(shard)

    def _check_open(self, shard: int) -> None:
        if shard not in self.shards:
            raise InputError(f"{self._store.location}: shard {shard} is not open here")
