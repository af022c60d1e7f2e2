"""Choosing numbers with chances in proportion to their weights.

Without replacement, each pick is in proportion among those left. Many weights are laid out as a
table of `_ROWS` rows, whose columns add up in vectors and yet in one fixed order, so that every
processor makes the same picks. A pick finds its column by bisection, and then its row.
"""

import numpy as np

from graphstore.intrinsics import select
from graphstore.sampling.kernel import NegativeWeightError, inline, kernel
from graphstore.sampling.spans import first_above
from graphstore.sampling.streams import advance, fraction

_ROWS = 8
_ONE_ROW_UP_TO = 96
_INFINITY_BITS = 0x7F800000


@kernel
def new_weight_scratch(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The weights not yet taken, and the running sums of their columns."""
    return np.empty(size + _ROWS, np.float32), np.empty(size // _ROWS + _ONE_ROW_UP_TO + 2)


@inline
def copy_weights(
    weights: np.ndarray, spans: np.ndarray, low: int, high: int, left: np.ndarray
) -> int:
    """Put the weights of `spans[low:high]` into `left`, and count those above zero."""
    size, positive, highest = 0, np.uint32(0), np.uint32(0)
    for span in range(low, high):
        start, count = spans[np.uint64(span)].start, spans[np.uint64(span)].size
        for i in range(count):
            # Adding zero turns -0 into 0. Any other negative has more bits than infinity.
            weight = np.float32(weights[np.uint64(start + i)] + np.float32(0))
            left[np.uint64(size + i)], bits = weight, weight.view(np.uint32)
            positive = np.uint32(positive + min(bits, np.uint32(1)))
            highest = max(highest, bits)
        size += count
    if highest >= _INFINITY_BITS:
        raise NegativeWeightError
    for i in range(_ROWS):
        left[np.uint64(size + i)] = 0
    return np.int64(positive)


@inline
def take_positive(out: np.ndarray, at: int, count: int, left: np.ndarray) -> None:
    """Write the places of the `count` weights above zero to `out[at:]`."""
    stop, place = at + count, 0
    while at < stop:
        out[np.uint64(at)] = place
        at, place = at + (left[np.uint64(place)] > 0), place + 1


@inline
def pick_weighted(
    out: np.ndarray,
    at: int,
    count: int,
    size: int,
    replace: bool,
    stream: np.uint64,
    left: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Write `count` picks among `left[:size]` to `out[at:]`. Enough must be above zero."""
    stop, table = at + count, size > _ONE_ROW_UP_TO
    columns = (size + _ROWS - 1) // _ROWS if table else size
    while at < stop:
        total, taken = _add_up(left, columns, table, sums), 0.0
        # A pick that was already taken is drawn again, until that gets too likely.
        while at < stop and taken < 0.5 * total:
            for i in range(at, stop):
                target, stream = fraction(stream) * total, advance(stream)
                pick = first_above(sums, 1, columns, target) - 1
                if table:
                    pick = _find_row(left, columns, pick, target - sums[np.uint64(pick)], size)
                out[np.uint64(i)] = pick
            for i in range(at, stop):
                out[np.uint64(at)] = pick = out[np.uint64(i)]
                weight = left[np.uint64(pick)]
                at += weight > 0
                if not replace:
                    left[np.uint64(pick)], taken = 0, taken + weight


@inline
def _add_up(left: np.ndarray, columns: int, table: bool, sums: np.ndarray) -> float:
    if table:
        for column in range(columns):
            total = 0.0
            for row in range(_ROWS):
                total += left[np.uint64(row * columns + column)]
            sums[np.uint64(column + 1)] = total
    sums[0] = total = 0.0
    for column in range(columns):
        total += sums[np.uint64(column + 1)] if table else left[np.uint64(column)]
        sums[np.uint64(column + 1)] = total
    return total


@inline
def _find_row(left: np.ndarray, columns: int, column: int, target: float, size: int) -> int:
    """The place where a column's weights pass `target`; else `size`, whose weight is zero."""
    passed, running = 0, 0.0
    for row in range(_ROWS):
        running += left[np.uint64(row * columns + column)]
        passed += running <= target
    return select(passed < _ROWS, passed * columns + column, size)
