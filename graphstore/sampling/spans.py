"""Finding the runs of the edge arrays that a hop may draw from."""

from typing import Any

import numpy as np

from graphstore.intrinsics import changes, prefetch, select, trailing_zeros
from graphstore.sampling.kernel import DamagedGraphError, inline, kernel
from graphstore.sampling.plan import TYPE_PAIRS, TYPES_END, TYPES_WANTED
from graphstore.sampling.rows import PAGES_AT_ONCE, SPAN, fetch, is_cached, of_row, use_huge_pages
from graphstore.sampling.streams import branch

_AHEAD = 32
_PROBES, _PROBE_FROM = 8, 512


@kernel
def node_spans(
    indptr: np.ndarray, num_edges: int, nodes: np.ndarray, fanout: int
) -> tuple[np.ndarray, tuple[int, int]]:
    """All the edges into each of the valid `nodes`; the picks in all, and the most of any one."""
    spans, damaged = np.empty(len(nodes), SPAN), False
    use_huge_pages(spans)
    total = most = 0
    for i in range(min(_AHEAD, len(nodes))):
        fetch(indptr, nodes[i])
    for i in range(len(nodes)):
        fetch(indptr, of_row(nodes, i + _AHEAD))
        start, stop = indptr[np.uint64(nodes[i])], indptr[np.uint64(nodes[i] + 1)]
        damaged |= (np.uint64(start) > np.uint64(stop)) | (np.uint64(stop) > np.uint64(num_edges))
        spans[i].start, spans[i].size = start, stop - start
        total, most = total + min(stop - start, fanout), max(most, stop - start)
    if damaged:
        raise DamagedGraphError
    return spans, (total, min(most, fanout))


@kernel
def type_spans(
    types: np.ndarray, whole: np.ndarray, nodes: np.ndarray, streams: Any, rule: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Cut each node's span by the rule's types: (first, spans, their types, quotas and keys).

    Node `i` has the spans from `first[i]` to `first[i + 1]`. Its edges are sorted by type, so one
    comparison cuts a short span, and bisection a long one.
    """
    most, wanted, types_end = 1, rule[TYPES_WANTED], rule[TYPES_END]
    for i in range(len(whole)):
        most += min(whole[i].size, wanted)
    first, spans = np.empty(len(whole) + 1, np.int64), np.empty(most, SPAN)
    quotas, keys = np.empty(most, np.int64), np.empty(most, np.int64)
    kinds = np.empty(most, types.dtype)
    use_huge_pages(spans)
    use_huge_pages(quotas)
    use_huge_pages(keys)
    first[0] = found = 0
    for i in range(len(whole)):
        if is_cached(types):
            prefetch(types, whole[np.uint64(min(i + PAGES_AT_ONCE // 2, len(whole) - 1))].start)
        else:
            _fetch_ahead(types, whole, i)
        at, size = whole[i].start, whole[i].size
        stop, key = at + size, np.int64(branch(of_row(streams, i), nodes[i]))
        short, ends = size <= 64 and at + 65 <= len(types), np.uint64(0)
        if short:
            ends = changes(types, at) | np.uint64(1) << np.uint64(size - 1 & 63)
        while at < stop:
            kind = min(np.int64(types[np.uint64(at)]), types_end)
            quota = rule[np.uint64(TYPE_PAIRS + 2 * kind)]
            if short:
                end = stop - size + np.int64(trailing_zeros(ends)) + 1
                ends &= ends - np.uint64(1)
            else:
                last = kind if quota else rule[np.uint64(TYPE_PAIRS + 2 * kind + 1)] - 1
                beyond = types[np.uint64(stop - 1)] > last
                end = _end_of_run(types, at + 1, stop - 1, last) if beyond else stop
            row = np.uint64(found)
            spans[row].start, spans[row].size = at, end - at
            kinds[row], quotas[row], keys[row] = kind, quota, key + kind
            # Only types out of order could give more spans than there is room for.
            found, at = min(found + (quota > 0), most - 1), end
        first[i + 1] = found
    return first, spans[:found], kinds[:found], quotas[:found], keys[:found]


@inline
def _fetch_ahead(types: np.ndarray, whole: np.ndarray, i: int) -> None:
    if not i % PAGES_AT_ONCE:
        for later in range(i + PAGES_AT_ONCE // 2 * (i > 0), i + 3 * PAGES_AT_ONCE // 2):
            prefetch(types, whole[np.uint64(min(later, len(whole) - 1))].start)
    coming = np.uint64(min(i + PAGES_AT_ONCE // 4, len(whole) - 1))
    for part in range(1, 5):
        prefetch(types, whole[coming].start + (max(64, whole[coming].size) * part >> 2))


@inline
def _end_of_run(types: np.ndarray, low: int, high: int, last: int) -> int:
    """`first_above`, but far from the end it probes several places at once, to share the wait."""
    while high - low > _PROBE_FROM:
        step, passed = (high - low) // _PROBES, 0
        for probe in range(1, _PROBES):
            passed += types[np.uint64(low + probe * step)] <= last
        high = low + (passed + 1) * step if passed < _PROBES - 1 else high
        low += passed * step
    return first_above(types, low, high, last)


@inline
def first_above(values: np.ndarray, low: int, high: int, target: float) -> int:
    """The first place from `low` whose sorted value is above `target`, and at most `high`."""
    size = high - low + 1
    while size > 1:
        half = size >> 1
        low = select(values[np.uint64(low + half - 1)] <= target, low + half, low)
        size -= half
    return low
