"""Hops put together into samples."""

import operator
import threading
from collections.abc import Callable, Sequence

import numpy as np
import numpy.typing as npt

from graphstore.adjacency import Adjacency
from graphstore.errors import InputError, StoreError
from graphstore.ids import node_ids
from graphstore.sampling.draw import DamagedGraphError, draw
from graphstore.sampling.relabel import relabel
from graphstore.sampling.sample import Block, Sample

# Up to here each thread keeps 4 bytes a node for relabelling; beyond, scratch follows the sample.
DENSE_NODES = 1 << 24
MAX_HOPS = 64

Draw = Callable[[np.ndarray, int, int, int], tuple[np.ndarray, np.ndarray]]


class Expander(threading.local):
    """Grows samples hop by hop with a `draw(nodes, fanout, seed, hop)`, local or remote."""

    def __init__(self, num_nodes: int) -> None:
        self._num_nodes = num_nodes
        self._slots = np.zeros(num_nodes if num_nodes <= DENSE_NODES else 0, np.int32)

    def __call__(
        self, draw: Draw, seeds: npt.ArrayLike, fanouts: Sequence[int], seed: int
    ) -> Sample:
        given = node_ids(seeds, self._num_nodes)
        if given.ndim != 1:
            raise InputError(f"seeds must be a list of node ids, not of shape {given.shape}")
        if len(fanouts) > MAX_HOPS:
            raise InputError(f"a sample may have {MAX_HOPS} hops, not {len(fanouts)}")
        nodes = relabel(given[:0].copy(), given.copy(), self._slots)
        if len(nodes) < len(given):
            values, counts = np.unique(given, return_counts=True)
            raise InputError(f"seed {values[counts.argmax()]} is repeated; pass each seed once")
        blocks = []
        for hop, fanout in enumerate(fanouts):
            indptr, sources = draw(nodes, fanout, seed, hop)
            nodes = relabel(nodes, sources, self._slots)
            blocks.append(Block(indptr, sources, len(nodes)))
        return Sample(nodes, tuple(reversed(blocks)))


class NeighborSampler:
    """Samples from mapped arrays. Any number of threads may share one."""

    def __init__(self, edges: Adjacency, path: str) -> None:
        self._edges, self._path = edges, path
        self._indptr, self._indices = edges.indptr.values, edges.indices.values
        self._expand = Expander(len(self._indptr) - 1)

    def sample(self, seeds: npt.ArrayLike, fanouts: Sequence[int], seed: int) -> Sample:
        return self._expand(self.draw, seeds, fanouts, seed)

    def draw(
        self, nodes: np.ndarray, fanout: int, seed: int, hop: int
    ) -> tuple[np.ndarray, np.ndarray]:
        if fanout < -1:
            raise InputError(f"a fan-out is a count, or -1 for all neighbours, not {fanout}")
        self._edges.load(nodes)
        limit = min(operator.index(fanout), len(self._indices))
        signed_seed = (operator.index(seed) + (1 << 63)) % (1 << 64) - (1 << 63)
        try:
            return draw(self._indptr, self._indices, nodes, limit, signed_seed, hop)
        except DamagedGraphError:
            raise StoreError(f"{self._path}: damaged; `pzsl graph verify` names the file") from None
        except OverflowError:
            raise InputError(f"hop {hop} would hold over 2**31 edges; lower its fan-out") from None
