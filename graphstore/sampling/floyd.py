"""Floyd's algorithm: distinct numbers with equal chances, at a cost that follows their count.

Pick `i` of `count` is uniform up to `last = size - count + i`, and is `last` itself if it repeats.
"""

from typing import Any

import numpy as np

from graphstore.intrinsics import select
from graphstore.sampling.kernel import inline, kernel
from graphstore.sampling.streams import advance, below, branch

_MARKS = 1 << 12
# Above this many picks, a set finds a repeat sooner than a scan does.
SCAN_LIMIT = 256


def new_marks() -> np.ndarray:
    """Scratch for `pick_distinct`. Its last item is the stamp of the latest call."""
    return np.zeros(_MARKS + 1, np.uint8)


@inline
def pick_distinct(
    out: np.ndarray, at: int, count: int, start: int, size: int, stream: Any, marks: np.ndarray
) -> None:
    """Write `count` of the `size` numbers from `start` to `out[at:]`."""
    if size > _MARKS and count > SCAN_LIMIT:
        _pick_many(out, at, count, start, size, stream)
        return
    if marks[_MARKS] == 255:
        for i in range(_MARKS + 1):
            marks[i] = 0
    marks[_MARKS] += 1
    stamp = marks[_MARKS]
    for i in range(count):
        last = size - count + i
        pick = below(stream, last + 1)
        marked = marks[np.uint64(pick & (_MARKS - 1))] == stamp
        if size <= _MARKS:
            pick = select(marked, last, pick)
        elif marked and holds(out, at, at + i, start + pick):
            pick = last
        marks[np.uint64(pick & (_MARKS - 1))] = stamp
        out[np.uint64(at + i)], stream = start + pick, advance(stream)


@inline
def holds(values: np.ndarray, start: int, stop: int, wanted: int) -> bool:
    while start < stop and values[np.uint64(start)] != wanted:
        start += 1
    return start < stop


@kernel
def _pick_many(out: np.ndarray, at: int, count: int, start: int, size: int, stream: Any) -> None:
    """The same picks, with an open-addressed set of those taken."""
    taken = np.zeros(2 * count, np.int64)
    for i in range(count):
        last = size - count + i
        for pick in (below(stream, last + 1), last):
            slot = below(branch(np.uint64(0), pick), len(taken))
            while taken[slot] and taken[slot] != pick + 1:
                slot = (slot + 1) % len(taken)
            if not taken[slot]:
                taken[slot], out[at + i] = pick + 1, start + pick
                break
        stream = advance(stream)
