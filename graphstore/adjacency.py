"""The edges of a store, loaded shard by shard and column by column."""

from bisect import bisect_right
from collections.abc import Iterable

import numpy as np

from graphstore.errors import InputError
from graphstore.storage.reader import Group

_COLUMNS = {"indices": np.uint32, "types": np.uint8, "weights": np.float32}


class Adjacency:
    """Local, uncompressed shards load at once. Others load when they are first sampled."""

    def __init__(self, store: Group, shards: Iterable[int] | None) -> None:
        self._store = store
        self.bounds: list[int] = store.attributes["shard_bounds"]
        self.num_shards = len(self.bounds) - 1
        self.shards = sorted(set(range(self.num_shards) if shards is None else shards))
        if not set(self.shards) <= set(range(self.num_shards)):
            raise InputError(f"{store.location}: has shards 0 to {self.num_shards - 1} only")
        share = len(self.shards) / self.num_shards
        self.indptr = store.array("indptr", share)
        self._columns = {name: store.array(name, share) for name in _COLUMNS if name in store}
        self.indices = self._columns["indices"]
        filled = np.flatnonzero(np.diff(self.bounds)).tolist()
        self._unloaded = {column: set(filled) for column in _COLUMNS}
        # The tuples of columns that are known to be readable for every node.
        self.whole: set[tuple[str, ...]] = set()
        self.load_if_mapped(("indices",))

    def shard_of(self, nodes: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.bounds, nodes, side="right") - 1

    def column(self, name: str) -> np.ndarray:
        """A value for each edge, readable once loaded. Empty if the store has no such column."""
        if name in self._columns:
            return self._columns[name].values
        # Read-only like a stored column, so that one compiled kernel serves both.
        return np.frombuffer(b"", _COLUMNS[name])

    def load(self, nodes: np.ndarray, columns: tuple[str, ...]) -> None:
        """Make `indptr.values` and these columns readable for these nodes."""
        needed = np.flatnonzero(np.bincount(self.shard_of(nodes))).tolist()
        for column in columns:
            self._load(needed, column)

    def is_loaded(self, least: int, most: int, columns: tuple[str, ...]) -> bool:
        """Are the ids from `least` to `most` nodes whose columns can be read?"""
        shards = range(bisect_right(self.bounds, least) - 1, bisect_right(self.bounds, most))
        for column in columns:
            if not self._unloaded[column].isdisjoint(shards):
                return False
        return least >= 0 and most < self.bounds[-1]

    def load_all(self, columns: tuple[str, ...]) -> None:
        for column in columns:
            self._load(self.shards, column)

    def load_if_mapped(self, columns: tuple[str, ...]) -> bool:
        """Load what needs no fetching. Are the columns now readable for every node?"""
        if self.indices.in_place:
            self.load_all(columns)
        if not any(self._unloaded[column] for column in columns):
            self.whole.add(columns)
        return columns in self.whole

    def into(self, node: int, column: str) -> np.ndarray:
        """A column's values for the edges into one node."""
        self._check_open(int(self.shard_of(np.asarray(node))))
        if column not in self._columns:
            raise InputError(f"{self._store.location}: its edges have no {column}")
        return self._columns[column].span(*self.indptr.span(node, node + 2).tolist())

    def _load(self, shards: Iterable[int], column: str) -> None:
        for shard in sorted(self._unloaded[column].intersection(shards)):
            self._check_open(shard)
            offsets = self.indptr.span(self.bounds[shard], self.bounds[shard + 1] + 1)
            self._columns[column].span(int(offsets[0]), int(offsets[-1]))
            self._unloaded[column].discard(shard)

    def _check_open(self, shard: int) -> None:
        if shard not in self.shards:
            raise InputError(f"{self._store.location}: shard {shard} is not open here")
