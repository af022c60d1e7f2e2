"""Going through all the edges into many nodes, a bounded piece at a time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

import numpy as np

from graphstore.progress import progress
from graphstore.sampling.plan import Fanout
from graphstore.sampling.sample import Sample

# Distinct ids. A range stands for those of a whole graph, which may be too many to list.
Nodes = np.ndarray | range
_NODES_AT_ONCE = 1 << 16
_EDGES_AT_ONCE = 1 << 23


class Source(Protocol):
    """A graph, or a sampler of one."""

    num_nodes: int

    def degrees(self, ids: np.ndarray) -> np.ndarray: ...

    def sample(self, seeds: np.ndarray, fanouts: Sequence[Fanout]) -> Sample: ...


def pieces(graph: Source, nodes: Nodes, size: int, start: int = 0) -> Iterator[np.ndarray]:
    """`nodes[start:]` in order, with at most `size` nodes and in-edges in a piece, or one node."""
    while start < len(nodes):
        window = listed(nodes[start : start + _NODES_AT_ONCE])
        ends, low = np.cumsum(graph.degrees(window) + 1), 0
        while low < len(window):
            high = max(low + 1, int(ends.searchsorted(size + (low and ends[low - 1]), "right")))
            yield window[low:high]
            low = high
        start += len(window)


def listed(nodes: Nodes) -> np.ndarray:
    return np.arange(nodes.start, nodes.stop) if isinstance(nodes, range) else nodes


def every_edge(fanout: Fanout) -> Fanout:
    """The fan-out that takes all that this one may draw."""
    if isinstance(fanout, Mapping):
        return {name: -1 for name, count in fanout.items() if count}
    return -1 if fanout else 0


def reach(graph: Source, nodes: np.ndarray, fanouts: Sequence[Fanout]) -> np.ndarray:
    """The sorted ids of all that samples round `nodes` may hold."""
    found = np.zeros(graph.num_nodes, bool)
    found[nodes] = True
    left = graph.num_nodes - np.count_nonzero(found)
    for fanout in fanouts:
        known = np.flatnonzero(found)
        with progress("Finding neighbours", len(known), "nodes") as bar:
            for piece in pieces(graph, known, _EDGES_AT_ONCE):
                if not left:
                    break
                sources = graph.sample(piece, [every_edge(fanout)]).nodes
                left -= np.count_nonzero(~found[sources])
                found[sources] = True
                bar.update(len(piece))
    return np.flatnonzero(found)
