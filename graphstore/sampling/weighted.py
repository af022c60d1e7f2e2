"""Choosing numbers with chances in proportion to their weights.

Without replacement, each pick is in proportion among those left. A run of many weights is read as
a table of `_ROWS` rows, whose columns add up in vectors and yet in one fixed order, so that every
processor makes the same picks. A pick finds its column by bisection, and then its row.
"""

from typing import Any

import numpy as np

from graphstore.intrinsics import select
from graphstore.sampling.floyd import SCAN_LIMIT, holds
from graphstore.sampling.kernel import NegativeWeightError, inline, kernel
from graphstore.sampling.spans import first_above
from graphstore.sampling.streams import advance, fraction

_ROWS = 8
_TABLE_FROM = 97
# From here a run is first drawn from where it lies, with no copy to cross picks out of.
_IN_PLACE_FROM = 256
_INFINITY_BITS = 0x7F800000


@kernel
def new_weight_scratch(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The weights not yet taken, and the running sums of their columns."""
    return np.empty(size, np.float32), np.empty(size // _ROWS + _TABLE_FROM + _ROWS)


@inline
def pick_weighted(
    out: np.ndarray,
    at: int,
    count: int,
    weights: np.ndarray,
    spans: np.ndarray,
    low: int,
    high: int,
    replace: bool,
    stream: Any,
    left: np.ndarray,
    sums: np.ndarray,
) -> int:
    """Write up to `count` ranks among `spans[low:high]` to `out[at:]`, and return how many.

    A pick that was already taken is drawn again, until that gets too likely.
    """
    start, size = spans[np.uint64(low)].start, spans[np.uint64(low)].size
    begun, stop = at, at + count
    if high == low + 1 and size >= _IN_PLACE_FROM and (replace or count <= SCAN_LIMIT):
        total, taken = _add_up(weights, start, size, sums), 0.0
        while at < stop and taken < 0.5 * total:
            stream = _propose(out, at, stop, weights, start, size, sums, total, stream)
            for i in range(at, stop):
                out[np.uint64(at)] = pick = out[np.uint64(i)]
                if pick >= 0 and (replace or not holds(out, begun, at, pick)):
                    at, taken = at + 1, taken + weights[np.uint64(start + pick)] * (not replace)
        if at == stop:
            return count
    size, positive = _copy(weights, spans, low, high, left)
    if positive <= (0 if replace else count):
        at, place = begun, 0
        while at < begun + positive:
            out[np.uint64(at)] = place
            at, place = at + (left[np.uint64(place)] > 0), place + 1
        return positive
    for i in range(begun, at):
        left[out[np.uint64(i)]] = 0
    while at < stop:
        total, taken = _add_up(left, 0, size, sums), 0.0
        while at < stop and taken < 0.5 * total:
            stream = _propose(out, at, stop, left, 0, size, sums, total, stream)
            for i in range(at, stop):
                out[np.uint64(at)] = pick = out[np.uint64(i)]
                if pick >= 0:
                    weight = left[np.uint64(pick)]
                    at += weight > 0
                    if not replace:
                        left[np.uint64(pick)], taken = 0, taken + weight
    return count


@inline
def _bits(weight: Any) -> Any:
    """Adding zero turns -0 into 0. Any other negative has more bits than infinity."""
    return np.float32(weight + np.float32(0)).view(np.uint32)


@inline
def _copy(
    weights: np.ndarray, spans: np.ndarray, low: int, high: int, left: np.ndarray
) -> tuple[int, int]:
    """Put the spans' weights into `left`. Returns how many there are, and how many above zero."""
    size, positive, highest = 0, np.uint32(0), np.uint32(0)
    for span in range(low, high):
        start, count = spans[np.uint64(span)].start, spans[np.uint64(span)].size
        for i in range(count):
            left[np.uint64(size + i)] = weight = weights[np.uint64(start + i)]
            positive = np.uint32(positive + min(_bits(weight), np.uint32(1)))
            highest = max(highest, _bits(weight))
        size += count
    if highest >= _INFINITY_BITS:
        raise NegativeWeightError
    return size, np.int64(positive)


@inline
def _columns(size: int) -> tuple[int, int]:
    """The full columns of a run, and all of them: a weight that is left over has its own."""
    full = size // _ROWS * (size >= _TABLE_FROM)
    return full, size - (_ROWS - 1) * full


@inline
def _add_up(values: np.ndarray, start: int, size: int, sums: np.ndarray) -> float:
    (full, columns), highest = _columns(size), np.uint32(0)
    # The second scale is for weights so large that a column overflows float32.
    for scale in np.float32(1), np.float32(1 / _ROWS):
        for column in range(full):
            part = np.float32(0)
            for row in range(_ROWS):
                weight = np.float32(values[np.uint64(start + row * full + column)] + np.float32(0))
                part, highest = part + weight * scale, max(highest, weight.view(np.uint32))
            sums[np.uint64(column + 1)] = part
        sums[0] = total = 0.0
        for column in range(full):
            total += sums[np.uint64(column + 1)] * (_ROWS if scale < 1 else 1)
            sums[np.uint64(column + 1)] = total
        if total < np.inf:
            break
    for column in range(full, columns):
        weight = values[np.uint64(start + (_ROWS - 1) * full + column)]
        total, highest = total + weight, max(highest, _bits(weight))
        sums[np.uint64(column + 1)] = total
    if highest >= _INFINITY_BITS:
        raise NegativeWeightError
    return total


@inline
def _propose(
    out: np.ndarray,
    at: int,
    stop: int,
    values: np.ndarray,
    start: int,
    size: int,
    sums: np.ndarray,
    total: float,
    stream: Any,
) -> Any:
    """Fill `out[at:stop]` with ranks; -1 where a draw passes what is left of its column."""
    full, columns = _columns(size)
    for i in range(at, stop):
        target, stream = fraction(stream) * total, advance(stream)
        column = first_above(sums, 1, columns, target) - 1
        pick = column + (_ROWS - 1) * full
        if column < full:
            passed, running, target = 0, 0.0, target - sums[np.uint64(column)]
            for row in range(_ROWS):
                running += values[np.uint64(start + row * full + column)]
                passed += running <= target
            pick = select(passed < _ROWS, passed * full + column, -1)
        out[np.uint64(i)] = pick
    return stream
