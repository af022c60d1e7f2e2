"""The usual draw: distinct edges with equal chances, from each span on its own.

A tile of spans at a time is dealt into three kinds, with a loop for each, so that hardly any
branch is a surprise. Those loops choose positions, and then one tight loop reads them all.
"""

from typing import Any

import numpy as np

from graphstore.intrinsics import LINE, count_from, prefetch, select
from graphstore.sampling.floyd import pick_distinct
from graphstore.sampling.kernel import inline, kernel
from graphstore.sampling.plan import MAX_ITEMS
from graphstore.sampling.rows import gather_into, is_cached, of_row, use_huge_pages
from graphstore.sampling.streams import advance, below, branch

_SHORT = 64
_TILE_SPANS, _TILE_PICKS = 512, 2048


@kernel
def draw_uniformly(
    indices: np.ndarray,
    spans: np.ndarray,
    counts: tuple[int, int],
    quotas: Any,
    keys: np.ndarray,
    streams: Any,
    marks: np.ndarray,
    keep_positions: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(offsets, sources, positions). Span `i` draws from the branch `keys[i]` of its stream.

    `counts` are the picks of all spans together, and the most of any one.
    """
    total, most = counts
    if total + len(spans) > MAX_ITEMS:
        raise OverflowError
    offsets, sources = np.empty(len(spans) + 1, indices.dtype), np.empty(total, indices.dtype)
    positions = np.empty((total if keep_positions else _TILE_PICKS + most) + LINE, np.int64)
    rows = np.empty(2 * _TILE_SPANS, np.uint32)
    use_huge_pages(sources)
    use_huge_pages(offsets)
    offsets[0] = low = 0
    while low < len(spans):
        begun = np.int64(offsets[low])
        shift = 0 if keep_positions else begun
        high, short, long = _deal(indices, spans, low, quotas, rows, offsets, positions, shift)
        for n in range(short):
            row = np.uint64(rows[n])
            at, end = offsets[row] - shift, offsets[row + np.uint64(1)] - shift
            stream = branch(of_row(streams, row), keys[row])
            _pick_few(positions, at, end - at, spans[row].start, spans[row].size, stream)
        for n in range(_TILE_SPANS, long):
            row = np.uint64(rows[np.uint64(n)])
            at, end = offsets[row] - shift, offsets[row + np.uint64(1)] - shift
            stream = branch(of_row(streams, row), keys[row])
            pick_distinct(positions, at, end - at, spans[row].start, spans[row].size, stream, marks)
        gather_into(sources, begun, indices, positions, begun - shift, offsets[high] - begun)
        low = high
    return offsets, sources, positions[: total * keep_positions]


@inline
def _deal(
    indices: np.ndarray,
    spans: np.ndarray,
    low: int,
    quotas: Any,
    rows: np.ndarray,
    offsets: np.ndarray,
    positions: np.ndarray,
    shift: int,
) -> tuple[int, int, int]:
    """Take whole the spans that need no choice, and list the short and the long ones in `rows`.

    Returns where the tile and the two lists end. Every span writes a line of positions, and
    what does not belong is overwritten later.
    """
    at, short, long = np.int64(offsets[np.uint64(low)]), 0, _TILE_SPANS
    high, full = min(low + _TILE_SPANS, len(spans)), at + (_TILE_PICKS >> 3 * is_cached(indices))
    while low < high and at < full:
        start, size = spans[np.uint64(low)].start, spans[np.uint64(low)].size
        quota = of_row(quotas, low)
        count = min(size, quota)
        if is_cached(indices):
            prefetch(indices, start)
        count_from(positions, at - shift, start)
        if count > LINE:
            for j in range(LINE, count, LINE):
                count_from(positions, at - shift + j, start + j)
        rows[np.uint64(short)] = rows[np.uint64(long)] = low
        long += size > max(quota, _SHORT)
        short += (size > quota) & (size <= _SHORT)
        at, low = at + count, low + 1
        offsets[np.uint64(low)] = at
    return low, short, long


@inline
def _pick_few(out: np.ndarray, at: int, count: int, start: int, size: int, stream: Any) -> None:
    """What `pick_distinct` gives, with the picks so far in the bits of one word."""
    taken = np.uint64(0)
    for last in range(size - count, size):
        pick = below(stream, last + 1)
        pick = select((taken >> np.uint64(pick)) & np.uint64(1) != 0, last, pick)
        taken |= np.uint64(1) << np.uint64(pick)
        out[np.uint64(at)] = start + pick
        at, stream = at + 1, advance(stream)
