"""Kernels that choose one hop's edges.

Each node draws from its own random stream, keyed on (seed, hop, node), so the order and the
company in which nodes are processed cannot change the result.
"""

from typing import Any

import numpy as np
from numba import njit

from graphstore.intrinsics import mix, multiply_high, prefetch

AHEAD = 16
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
# Above this fan-out, a set finds repeated picks sooner than a scan does.
_SCAN_LIMIT = 256


class DamagedGraphError(Exception):
    """An offset or an id in the store points outside the graph."""


@njit(inline="always")
def _below(stream: np.uint64, counter: int, bound: int) -> Any:
    """Draw number `counter` of a stream, uniform in [0, bound)."""
    return np.int64(multiply_high(mix(stream + np.uint64(counter) * _GOLDEN), np.uint64(bound)))


@njit(inline="always")
def _pick_few(
    out: np.ndarray, at: int, count: int, start: int, degree: int, stream: np.uint64
) -> None:
    """Floyd's algorithm. A 64-bit filter spares most picks the search for a repeat."""
    taken = np.uint64(0)
    for i in range(count):
        last = degree - count + i
        pick = _below(stream, i, last + 1)
        hit = (taken >> np.uint64(pick & 63)) & np.uint64(1)
        if degree <= 64:
            pick = last if hit else pick
        elif hit:
            repeated = False
            for earlier in range(at, at + i):
                repeated |= out[np.uint64(earlier)] == start + pick
            pick = last if repeated else pick
        taken |= np.uint64(1) << np.uint64(pick & 63)
        out[np.uint64(at + i)] = start + pick


@njit(nogil=True, cache=True)
def _pick_many(
    out: np.ndarray, at: int, count: int, start: int, degree: int, stream: np.uint64
) -> None:
    taken = {np.int64(-1)}
    for i in range(count):
        last = degree - count + i
        pick = _below(stream, i, last + 1)
        pick = np.int64(last) if pick in taken else pick
        taken.add(pick)
        out[at + i] = start + pick


@njit(nogil=True, cache=True)
def draw(
    indptr: np.ndarray, indices: np.ndarray, nodes: np.ndarray, fanout: int, seed: int, hop: int
) -> tuple[np.ndarray, np.ndarray]:
    """The sampled sources of valid `nodes`, as (offsets, global ids).

    Unsigned subscripts spare Numba's check for negative ones.
    """
    offsets = np.empty(len(nodes) + 1, np.int64)
    starts, degrees = np.empty(len(nodes), np.int64), np.empty(len(nodes), np.int64)
    limit = fanout if fanout >= 0 else len(indices)
    offsets[0] = total = 0
    for i in range(len(nodes)):
        prefetch(indptr, nodes[np.uint64(min(i + AHEAD, len(nodes) - 1))])
        start, stop = indptr[np.uint64(nodes[i])], indptr[np.uint64(nodes[i] + 1)]
        if start < 0 or stop < start or stop > len(indices):
            raise DamagedGraphError
        starts[i], degrees[i] = start, stop - start
        total += min(stop - start, limit)
        offsets[i + 1] = total

    if total + len(nodes) >= (1 << 31) - 1:
        raise OverflowError
    out = np.empty(total, np.int64)
    key = mix(mix(np.uint64(seed) + _GOLDEN) + np.uint64(hop))
    for i in range(len(nodes)):
        at, start, degree = offsets[i], starts[i], degrees[i]
        if degree <= limit:
            for j in range(degree):
                out[np.uint64(at + j)] = start + j
            continue
        stream = mix(key + np.uint64(nodes[i]) * _GOLDEN)
        if limit <= _SCAN_LIMIT:
            _pick_few(out, at, limit, start, degree, stream)
        else:
            _pick_many(out, at, limit, start, degree, stream)

    for i in range(total):
        prefetch(indices, out[np.uint64(min(i + 2 * AHEAD, total - 1))])
        source = np.int64(indices[np.uint64(out[i])])
        if np.uint64(source) >= np.uint64(len(indptr) - 1):
            raise DamagedGraphError
        out[i] = source
    return offsets, out
