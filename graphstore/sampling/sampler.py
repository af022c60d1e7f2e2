"""Sampling from a store's mapped arrays."""

from collections.abc import Callable
from functools import cache, partial
from typing import NoReturn

import numpy as np
from numba import typeof

from graphstore.adjacency import Adjacency
from graphstore.errors import InputError, StoreError
from graphstore.ids import node_ids
from graphstore.sampling.batches import Batches, refuse_seeds
from graphstore.sampling.draw import draw, node_streams
from graphstore.sampling.expand import expand
from graphstore.sampling.floyd import new_marks
from graphstore.sampling.kernel import (
    BadSeedsError,
    DamagedGraphError,
    NegativeWeightError,
)
from graphstore.sampling.packed import Packed, unpack
from graphstore.sampling.plan import TOO_MANY_EDGES, Plan
from graphstore.sampling.sample import Sample
from graphstore.sampling.stepwise import Stepwise

# Above this many nodes, ids no longer fit the type of a sample's positions.
NARROW_NODES = 1 << 31
_FAULTS = (BadSeedsError, DamagedGraphError, NegativeWeightError, OverflowError)


class NeighborSampler:
    """For one thread at a time, since it holds scratch."""

    def __init__(self, edges: Adjacency, path: str) -> None:
        self._edges, self._path = edges, path
        indptr, indices = edges.indptr.values, edges.column("indices")
        self._num_nodes = len(indptr) - 1
        if self._num_nodes <= NARROW_NODES and indices.itemsize == 4:
            indices = indices.view(np.int32)
        self._arrays = indptr, indices, edges.column("types"), edges.column("weights"), new_marks()
        self._stepwise = Stepwise(self._num_nodes)
        self._table = np.zeros((1, 2), np.uint64)
        self._cells, self._expand = self._table[0].data, cache(self._bind)

    def sample(self, nodes: np.ndarray, table: np.ndarray | int, plan: Plan) -> list[Sample]:
        """A sample for each of `Batches(nodes, table)`, without its degrees and features.

        For a single batch, its random seed may stand for the table.
        """
        if isinstance(table, int):
            self._cells[0], self._cells[1], table = len(nodes), table, self._table
        edges, hops = self._edges, len(plan.rules)
        if not (hops and (plan.reads in edges.whole or edges.load_if_mapped(plan.reads))):
            return self._stepwise.sample(self.draw, Batches(nodes, table), plan)
        try:
            return unpack(self._expand(plan.has_options)(nodes, table, plan.rules), hops)
        except _FAULTS as fault:
            self._explain(fault, Batches(nodes, table))

    def packed(self, batches: Batches, plan: Plan) -> Packed:
        """The same samples, of one hop or more, not yet taken apart. It loads every shard."""
        self._edges.load_all(plan.reads)
        try:
            return Packed(*self._expand(plan.has_options)(*batches, plan.rules))
        except _FAULTS as fault:
            self._explain(fault, batches)

    def draw(self, batches: Batches, plan: Plan, hop: int) -> list[np.ndarray]:
        """One hop for every node of the batches: offsets, global sources, the plan's columns."""
        nodes = batches.nodes
        streams, least, most = node_streams(nodes, batches.table, hop)
        if not self._edges.is_loaded(least, most, plan.reads):
            self._edges.load(node_ids(nodes, self._num_nodes), plan.reads)
        try:
            offsets, sources, types, weights = draw(
                *self._arrays, plan.has_options, nodes, streams, plan.rules[hop]
            )
        except _FAULTS as fault:
            self._explain(fault, batches)
        columns = {"types": types, "weights": weights}
        return [offsets, sources, *map(columns.__getitem__, plan.columns)]

    def _bind(self, has_options: bool | None) -> Callable[..., tuple]:
        """`expand` bound to its types: finding them would take a tenth of a small sample's time."""
        fixed = (*self._arrays, has_options, self._stepwise.slots)
        examples = (*fixed, np.empty(0, np.int64), self._table, np.empty((1, 1), np.int64))
        return partial(expand.compile(tuple(map(typeof, examples))), *fixed)

    def _explain(self, fault: Exception, batches: Batches) -> NoReturn:
        if isinstance(fault, BadSeedsError):
            refuse_seeds(batches, self._num_nodes)
        if isinstance(fault, DamagedGraphError):
            raise StoreError(f"{self._path}: damaged; `pzsl graph verify` names the file") from None
        if isinstance(fault, NegativeWeightError):
            raise InputError(f"{self._path}: has negative weights, which are no chances") from None
        raise InputError(TOO_MANY_EDGES) from None
