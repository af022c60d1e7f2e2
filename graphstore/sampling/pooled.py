"""Every other draw: with replacement, by weight, or from several of a node's spans as one pool."""

import numpy as np

from graphstore.intrinsics import LINE
from graphstore.sampling.floyd import pick_distinct
from graphstore.sampling.kernel import inline, kernel
from graphstore.sampling.plan import ALL, MAX_ITEMS, REPLACE, WEIGHTED
from graphstore.sampling.rows import PAGES_AT_ONCE, fetch, of_row
from graphstore.sampling.streams import advance, below, branch
from graphstore.sampling.weighted import new_weight_scratch, pick_weighted

_AHEAD = 3


@kernel
def pick_positions(
    weights: np.ndarray,
    first: np.ndarray,
    spans: np.ndarray,
    quotas: np.ndarray,
    keys: np.ndarray,
    streams: np.ndarray,
    flags: int,
    marks: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray:
    """Pool `i` is `spans[first[i]:first[i + 1]]`. Its picks go to `offsets[i]:offsets[i + 1]`."""
    total = widest = 0
    for i in range(len(first) - 1):
        size, count, _ = _measure(spans, first[i], first[i + 1], of_row(quotas, i), flags)
        total, widest = total + count, max(widest, size)
    if total + len(first) > MAX_ITEMS:
        raise OverflowError
    out = np.empty(total, np.int64)
    left, sums = new_weight_scratch(widest if flags & WEIGHTED else 0)
    offsets[0] = at = 0
    for i in range(len(first) - 1):
        low, high = first[i], first[i + 1]
        size, count, replace = _measure(spans, low, high, of_row(quotas, i), flags)
        stream = branch(of_row(streams, i), keys[i])
        if flags & WEIGHTED and count:
            _fetch_ahead(weights, spans, low, high)
            count = pick_weighted(
                out, at, count, weights, spans, low, high, replace, stream, left, sums
            )
        elif replace:
            for j in range(at, at + count):
                out[np.uint64(j)], stream = below(stream, size), advance(stream)
        elif count == size:
            for j in range(count):
                out[np.uint64(at + j)] = j
        else:
            pick_distinct(out, at, count, 0, size, stream, marks)
        _ranks_to_positions(out, at, at + count, spans, low, high)
        at += count
        offsets[i + 1] = at
    return out[:at]


@inline
def _measure(
    spans: np.ndarray, low: int, high: int, quota: int, flags: int
) -> tuple[int, int, bool]:
    """A pool's edges, its picks at most, and whether they may repeat."""
    size = 0
    while low < high:
        size, low = size + spans[np.uint64(low)].size, low + 1
    replace = bool(flags & REPLACE) and quota != ALL and size > 0
    return size, quota if replace else min(quota, size), replace


@inline
def _fetch_ahead(weights: np.ndarray, spans: np.ndarray, low: int, high: int) -> None:
    if low // PAGES_AT_ONCE != high // PAGES_AT_ONCE:
        for later in range(high + _AHEAD, min(high + _AHEAD + PAGES_AT_ONCE, len(spans))):
            fetch(weights, spans[np.uint64(later)].start)
    coming = np.uint64(min(low + _AHEAD, len(spans) - 1))
    for line in range(LINE, 9 * LINE, LINE):
        fetch(weights, spans[coming].start + min(line, spans[coming].size))


@inline
def _ranks_to_positions(
    out: np.ndarray, at: int, stop: int, spans: np.ndarray, low: int, high: int
) -> None:
    if high == low + 1:
        start = spans[np.uint64(low)].start
        for j in range(at, stop):
            out[np.uint64(j)] += start
        return
    span, before = low, 0
    for j in range(at, stop):
        rank = out[np.uint64(j)]
        if rank < before:
            span, before = low, 0
        while rank >= before + spans[np.uint64(span)].size:
            span, before = span + 1, before + spans[np.uint64(span)].size
        out[np.uint64(j)] = spans[np.uint64(span)].start + rank - before
