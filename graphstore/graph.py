"""An open store."""

import threading
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Unpack

import numpy as np
import numpy.typing as npt

from graphstore.adjacency import Adjacency
from graphstore.errors import InputError, StoreError
from graphstore.features import (
    FEATURES,
    Features,
    Rows,
    as_json,
    check_feature_name,
    is_feature_name,
    write_features,
)
from graphstore.ids import node_ids
from graphstore.sampling.batches import random_seed, seed_nodes
from graphstore.sampling.plan import EDGE_COLUMNS, Fanout, Options, Plan, Planner
from graphstore.sampling.sample import Sample
from graphstore.storage.atomic import Marker
from graphstore.storage.location import Location, Place
from graphstore.storage.metadata import METADATA, Document
from graphstore.storage.publish import publishing
from graphstore.storage.reader import Group
from graphstore.strings import Strings

if TYPE_CHECKING:
    from graphstore.sampling.sampler import NeighborSampler


class Graph:
    """A memory-mapped graph. Messages flow src -> dst, so a node's neighbours are its sources.

    With `shards`, only the edges into those shards' nodes can be read.
    """

    def __init__(self, path: Place, shards: Iterable[int] | None = None) -> None:
        self._store = Group(Location.of(path))
        self.path = self._store.location.url
        attributes = self._store.attributes
        if "shard_bounds" not in attributes:
            raise StoreError(f"{self.path}: is a part of a graph store, not its top folder")
        self.num_nodes: int = attributes["num_nodes"]
        self.num_edges: int = attributes["num_edges"]
        self.duplicates_merged: int = attributes["duplicates_merged"]
        self.edge_types: list[str] = attributes["edge_types"]
        self.weighted = "weights" in self._store
        self.compressed: bool = attributes["compressed"]
        self.fingerprint: str = attributes["fingerprint"]
        self._edges = Adjacency(self._store, shards)
        self.num_shards, self.shards = self._edges.num_shards, self._edges.shards
        self.shard_bounds = self._edges.bounds
        self.planner = Planner(self.path, self.edge_types, self.weighted)
        self._threads = threading.local()
        self._features: dict[str, Features] = {}

    def __repr__(self) -> str:
        return f"Graph({self.path!r}, {self.num_nodes:,} nodes, {self.num_edges:,} edges)"

    def __reduce__(self) -> tuple[object, tuple[str, list[int], str]]:
        return reopen, (self.path, self.shards, self.fingerprint)

    @property
    def nbytes(self) -> int:
        """The size of the edges and the features, once mapped."""
        arrays = [self._edges.indptr.values, *map(self._edges.column, ("indices", *EDGE_COLUMNS))]
        features = sum(self.features(name).nbytes for name in self.feature_names)
        return features + sum(array.nbytes for array in arrays)

    def neighbors(self, node: int, edge_type: str | None = None) -> np.ndarray:
        """The sources of the edges into `node`, ordered by edge type and then by id."""
        sources = self._into(node, "indices").astype(np.int64)
        if len(sources) and sources.view(np.uint64).max() >= self.num_nodes:
            raise StoreError(f"{self.path}: damaged; `pzsl graph verify` names the file")
        if edge_type is None:
            return sources
        if edge_type not in self.edge_types:
            raise InputError(f"{self.path}: has no edge type {edge_type!r}")
        return sources[self.neighbor_types(node) == self.edge_types.index(edge_type)]

    def neighbor_types(self, node: int) -> np.ndarray:
        """For each of `neighbors(node)`, its edge's position in `edge_types`."""
        return self._into(node, "types").astype(np.int64)

    def neighbor_weights(self, node: int) -> np.ndarray:
        return self._into(node, "weights").copy()

    def degrees(self, ids: npt.ArrayLike) -> np.ndarray:
        """The number of edges into each node."""
        nodes = node_ids(ids, self.num_nodes)
        return self._edges.indptr.take(nodes + 1) - self._edges.indptr.take(nodes)

    def sample(
        self,
        seeds: npt.ArrayLike,
        fanouts: Sequence[Fanout],
        seed: int = 0,
        **options: Unpack[Options],
    ) -> Sample:
        """Draw up to `fanouts[h]` distinct in-edges a node at hop `h`; -1 takes them all.

        A fan-out may be a dict, with one for each edge type. `replace` lets edges repeat,
        `weighted` draws them in proportion to their weights, and `edge_types` keeps to those.
        `include` asks for "types", "weights" and "degrees", and `features` for those rows.

        The result depends on nothing but the graph and these arguments.
        """
        plan = self.planner.plan(fanouts, options)
        samples = self.sampler.sample(seed_nodes(seeds, self.num_nodes), random_seed(seed), plan)
        return self.with_rows(samples, plan)[0]

    def with_rows(self, samples: list[Sample], plan: Plan) -> list[Sample]:
        """Give the samples the degrees and the features that their plan asks for."""
        for sample in samples if plan.degrees or plan.features else ():
            sample.degrees = self.degrees(sample.nodes) if plan.degrees else None
            sample.features = {name: self.features(name)[sample.nodes] for name in plan.features}
        return samples

    def find(self, names: Iterable[str | int]) -> np.ndarray:
        """The id of each name, or -1 where the graph has no such node."""
        if isinstance(names, str):
            raise InputError(f"pass a list of names, such as [{names!r}]")
        if self._names:
            return self._names.find(list(map(str, names)))
        return np.array([self._find_number(str(name)) for name in names], np.int64)

    def ids(self, names: Sequence[str | int]) -> np.ndarray:
        """The id of each name. An unknown name is an error."""
        ids = self.find(names)
        if (ids < 0).any():
            raise InputError(f"{self.path}: has no node named {str(names[int(ids.argmin())])!r}")
        return ids

    def names(self, ids: npt.ArrayLike) -> list[str]:
        """Each node's name. In a graph without names, that is its id."""
        nodes = node_ids(ids, self.num_nodes).ravel()
        return self._names.take(nodes) if self._names else [str(node) for node in nodes]

    def texts(self, ids: npt.ArrayLike) -> list[str]:
        """Each node's text, such as a definition, or its name where it has none."""
        if self._texts is None:
            return self.names(ids)
        nodes = node_ids(ids, self.num_nodes).ravel()
        texts = self._texts.take(nodes)
        names = iter(self.names(nodes[[not text for text in texts]]))
        return [text or next(names) for text in texts]

    @property
    def feature_names(self) -> list[str]:
        return sorted(filter(self._has_features, (self._store.location / FEATURES).children()))

    def features(self, name: str) -> Features:
        if name not in self._features:
            if not self._has_features(name):
                raise InputError(f"{self.path}: has no features {name!r}")
            group = Group(self._store.location / FEATURES / name)
            self._features[name] = Features(group, self.fingerprint)
        return self._features[name]

    def add_features(
        self, name: str, rows: Rows, *, attributes: Document | None = None, overwrite: bool = False
    ) -> None:
        """Add a row for every node, atomically: one array, or its batches in id order."""
        check_feature_name(name)
        marker, user = Marker(METADATA, "graph"), as_json(attributes or {})
        with publishing(self._store.location / FEATURES / name, marker, overwrite) as folder:
            write_features(folder, name, rows, self._store.attributes, user)
            reopen(self.path, [], self.fingerprint)
        self._features.pop(name, None)

    def verify(self) -> None:
        """Check every file against its checksum; the error names the first that is wrong."""
        Group(self._store.location).verify()
        Group(self._store.location / FEATURES)
        for name in self.feature_names:
            Features(Group(self._store.location / FEATURES / name), self.fingerprint).group.verify()

    def _has_features(self, name: str) -> bool:
        place = self._store.location / FEATURES / name
        if not is_feature_name(name):
            return False
        # At a URL, features exist once their metadata does: it is uploaded last.
        return place.local.is_dir() if place.local else (place / METADATA).call("exists")

    def _into(self, node: int, column: str) -> np.ndarray:
        return self._edges.into(node_ids(node, self.num_nodes).item(), column)

    def _find_number(self, name: str) -> int:
        number = int(name) if name.isdecimal() and len(name) < 20 else -1
        return number if str(number) == name and number < self.num_nodes else -1

    @property
    def sampler(self) -> "NeighborSampler":
        """This thread's own, for those who sample many batches at once, or single hops."""
        try:
            return self._threads.sampler
        except AttributeError:
            # Numba takes half a second to import, which only sampling should pay.
            from graphstore.sampling.sampler import NeighborSampler

        self._threads.sampler = NeighborSampler(self._edges, self.path)
        return self._threads.sampler

    @cached_property
    def _names(self) -> Strings | None:
        return Strings(self._store, "names") if "names_bytes" in self._store else None

    @cached_property
    def _texts(self) -> Strings | None:
        return Strings(self._store, "texts") if "texts_bytes" in self._store else None


def reopen(path: str, shards: list[int], fingerprint: str) -> Graph:
    """Open a store again, refusing one that has been replaced since."""
    graph = Graph(path, shards)
    if graph.fingerprint != fingerprint:
        raise StoreError(f"{path}: holds another graph than when it was first opened")
    return graph


def open(path: Place, shards: Iterable[int] | None = None) -> Graph:
    """Open a store at a path or an fsspec URL, or only some of its shards."""
    return Graph(path, shards)
