"""An open store."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import numpy.typing as npt

from graphstore.errors import InputError, StoreError
from graphstore.features import FEATURES, Features, node_ids, write_features
from graphstore.sampling.sample import Sample
from graphstore.storage.metadata import METADATA, Document
from graphstore.storage.reader import Group
from graphstore.strings import Strings

if TYPE_CHECKING:
    from graphstore.sampling.sampler import NeighborSampler


class Graph:
    """A memory-mapped graph. Messages flow src -> dst, so a node's neighbours are its sources.

    With `shards`, only the edges into those shards' nodes are opened.
    """

    def __init__(self, path: str | os.PathLike[str], shards: Iterable[int] | None = None) -> None:
        self._store = Group(Path(path).absolute())
        self.path = str(self._store.folder)
        attributes = self._store.attributes
        if "shard_bounds" not in attributes:
            raise StoreError(f"{self.path}: is a part of a graph store, not its top folder")
        self.num_nodes: int = attributes["num_nodes"]
        self.num_edges: int = attributes["num_edges"]
        self.edge_types: list[str] = attributes["edge_types"]
        self.fingerprint: str = attributes["fingerprint"]
        self._bounds: list[int] = attributes["shard_bounds"]
        self.num_shards = len(self._bounds) - 1
        self.shards = sorted(set(range(self.num_shards) if shards is None else shards))
        if not set(self.shards) <= set(range(self.num_shards)):
            raise InputError(f"{self.path}: has shards 0 to {self.num_shards - 1} only")
        spans = [(self._bounds[shard], self._bounds[shard + 1]) for shard in self.shards]
        self._indptr = self._store.array("indptr").map((first, end + 1) for first, end in spans)
        self._edge_spans = [(int(self._indptr[a]), int(self._indptr[b])) for a, b in spans]
        if not all(0 <= start <= stop <= self.num_edges for start, stop in self._edge_spans):
            raise StoreError(f"{self.path}/indptr: damaged; `pzsl graph verify` names the file")
        self._indices = self._store.array("indices").map(self._edge_spans)
        self._features: dict[str, Features] = {}

    def __repr__(self) -> str:
        return f"Graph({self.path!r}, {self.num_nodes:,} nodes, {self.num_edges:,} edges)"

    def __reduce__(self) -> tuple[type, tuple[str, list[int]]]:
        return Graph, (self.path, self.shards)

    def neighbors(self, node: int, edge_type: str | None = None) -> np.ndarray:
        """The sources of the edges into `node`, ordered by edge type and then by id."""
        self._check_open(node_ids([node], self.num_nodes))
        span = slice(self._indptr[node], self._indptr[node + 1])
        sources = self._indices[span].astype(np.int64)
        if edge_type is None:
            return sources
        if edge_type not in self.edge_types:
            raise InputError(f"{self.path}: has no edge type {edge_type!r}")
        return sources[self._types[span] == self.edge_types.index(edge_type)]

    def sample(self, seeds: npt.ArrayLike, fanouts: Sequence[int], seed: int = 0) -> Sample:
        """Draw up to `fanouts[h]` distinct in-edges a node at hop `h`; -1 takes them all.

        The result depends on nothing but the graph and these arguments.
        """
        if len(self.shards) < self.num_shards:
            raise InputError(f"{self.path}: sampling needs every shard open")
        return self._sampler.sample(seeds, fanouts, seed)

    def draw(
        self, nodes: npt.ArrayLike, fanout: int, seed: int, hop: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """One hop of `sample` for nodes of the open shards, as (indptr, global source ids)."""
        ids = node_ids(nodes, self.num_nodes)
        self._check_open(ids)
        return self._sampler.draw(ids, fanout, seed, hop)

    def shard_of(self, ids: npt.ArrayLike) -> np.ndarray:
        return np.searchsorted(self._bounds, node_ids(ids, self.num_nodes), side="right") - 1

    def find(self, names: Iterable[str]) -> np.ndarray:
        """The id of each name, or -1 where the graph has no such node."""
        if isinstance(names, str):
            raise InputError(f"pass a list of names, such as [{names!r}]")
        if self._names is None:
            numbers = (int(name) if name.isdecimal() else -1 for name in map(str, names))
            return np.array([n if n < self.num_nodes else -1 for n in numbers], np.int64)
        return np.array([self._names.find(str(name)) for name in names], np.int64)

    def ids(self, names: Sequence[str]) -> np.ndarray:
        """The id of each name. An unknown name is an error."""
        ids = self.find(names)
        if (ids < 0).any():
            raise InputError(f"{self.path}: has no node named {names[int(ids.argmin())]!r}")
        return ids

    def names(self, ids: npt.ArrayLike) -> list[str]:
        """Each node's name. In a graph without names, that is its id."""
        nodes = node_ids(ids, self.num_nodes).reshape(-1)
        return self._names.take(nodes) if self._names else [str(node) for node in nodes]

    def texts(self, ids: npt.ArrayLike) -> list[str]:
        """Each node's text, such as a definition, or its name where it has none."""
        names = self.names(ids)
        if self._texts is None:
            return names
        texts = self._texts.take(node_ids(ids).reshape(-1))
        return [text or name for text, name in zip(texts, names, strict=True)]

    @property
    def feature_names(self) -> list[str]:
        found = (self._store.folder / FEATURES).glob("[!.]*")
        return sorted(path.name for path in found if path.name != METADATA)

    def features(self, name: str) -> Features:
        if name not in self._features:
            if name not in self.feature_names:
                raise InputError(f"{self.path}: has no features {name!r}")
            group = Group(self._store.folder / FEATURES / name)
            self._features[name] = Features(group, self.fingerprint)
        return self._features[name]

    def add_features(
        self,
        name: str,
        rows: np.ndarray | Iterable[np.ndarray],
        *,
        attributes: Document | None = None,
        overwrite: bool = False,
    ) -> None:
        """Add a row for every node, atomically: one array, or its batches in id order."""
        batches = [rows] if isinstance(rows, np.ndarray) else rows
        write_features(self._store, name, batches, attributes or {}, overwrite)
        self._features.pop(name, None)

    def verify(self) -> None:
        """Check every file against its checksum; the error names the first that is wrong."""
        self._store.verify()
        for name in self.feature_names:
            self.features(name).group.verify()

    def _check_open(self, ids: np.ndarray) -> None:
        if len(self.shards) < self.num_shards:
            closed = set(np.unique(self.shard_of(ids)).tolist()) - set(self.shards)
            if closed:
                raise InputError(f"{self.path}: shard {min(closed)} is not open here")

    @cached_property
    def _sampler(self) -> "NeighborSampler":
        # Numba takes half a second to import, which only sampling should pay.
        from graphstore.sampling.sampler import NeighborSampler

        return NeighborSampler(self._indptr, self._indices, self.path)

    @cached_property
    def _types(self) -> np.ndarray:
        return self._store.array("types").map(self._edge_spans)

    @cached_property
    def _names(self) -> Strings | None:
        return Strings(self._store, "names") if "names_bytes" in self._store else None

    @cached_property
    def _texts(self) -> Strings | None:
        return Strings(self._store, "texts") if "texts_bytes" in self._store else None


def open(path: str | os.PathLike[str], shards: Iterable[int] | None = None) -> Graph:
    """Open a store, or only some of its shards."""
    return Graph(path, shards)
