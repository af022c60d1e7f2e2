"""Every pair of nodes within k hops, by breadth-first search from 64 nodes at a time."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numba import njit

from graphstore.building.edges import Edges
from graphstore.intrinsics import trailing_zeros
from graphstore.threads import Mapper

MOST_HOPS = 32
_LANES = 64


def closure_edges(
    src: np.ndarray, dst: np.ndarray, num_nodes: int, hops: int, spread: Mapper = map
) -> Iterator[Edges]:
    """Edges typed by the length of the shortest path, self-loops at 0, in the store's order."""
    into = partial(_edges_into, *_by_source(src, dst, num_nodes), hops)
    return spread(into, range(0, num_nodes, _LANES))


def _edges_into(indptr: np.ndarray, targets: np.ndarray, hops: int, first: int) -> Edges:
    levels = _search(indptr, targets, first, min(_LANES, len(indptr) - 1 - first), hops)
    return Edges(*_list_edges(levels, first))


@njit(nogil=True, cache=True)
def _search(
    indptr: np.ndarray, targets: np.ndarray, first: int, lanes: int, hops: int
) -> np.ndarray:
    """Bit `b` of `[d, u]` says that the shortest path from `u` to `first + b` has length `d`."""
    levels = np.zeros((hops + 1, len(indptr) - 1), np.uint64)
    for lane in range(lanes):
        levels[0, first + lane] = np.uint64(1) << np.uint64(lane)
    reached = levels[0].copy()
    for distance in range(1, hops + 1):
        nearer = levels[distance - 1]
        for node in range(len(reached)):
            bits = np.uint64(0)
            for edge in range(indptr[node], indptr[node + 1]):
                bits |= nearer[targets[np.uint64(edge)]]
            levels[distance, node] = bits & ~reached[node]
            reached[node] |= bits
    return levels


@njit(nogil=True, cache=True)
def _list_edges(levels: np.ndarray, first: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    counts = np.zeros((len(levels), _LANES), np.int64)
    for distance in range(len(levels)):
        for bits in levels[distance]:
            while bits:
                counts[distance, trailing_zeros(bits)] += 1
                bits &= bits - np.uint64(1)
    total = counts.sum()
    src, dst, types = (
        np.empty(total, np.uint32),
        np.empty(total, np.uint32),
        np.empty(total, np.uint8),
    )
    cursors, start = np.empty_like(counts), 0
    for lane in range(_LANES):
        for distance in range(len(levels)):
            stop = start + counts[distance, lane]
            cursors[distance, lane], dst[start:stop], types[start:stop] = (
                start,
                first + lane,
                distance,
            )
            start = stop
    for distance in range(len(levels)):
        cursor = cursors[distance]
        for node, bits in enumerate(levels[distance]):
            while bits:
                bit = trailing_zeros(bits)
                src[np.uint64(cursor[bit])] = node
                cursor[bit] += 1
                bits &= bits - np.uint64(1)
    return src, dst, types


def closure_size(src: np.ndarray, dst: np.ndarray, num_nodes: int, hops: int) -> int:
    """An estimate of the closure's edges, from evenly spread searches."""
    indptr, targets = _by_source(src, dst, num_nodes)
    firsts = range(0, num_nodes, max(_LANES, num_nodes // 100))
    lanes = [min(_LANES, num_nodes - first) for first in firsts]
    searches = (_search(indptr, targets, *each, hops) for each in zip(firsts, lanes, strict=True))
    return sum(int(np.bitwise_count(levels).sum()) for levels in searches) * num_nodes // sum(lanes)


def _by_source(src: np.ndarray, dst: np.ndarray, num_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    order = src.argsort(kind="stable")
    return src[order].searchsorted(np.arange(num_nodes + 1)), dst[order].astype(np.uint32)
