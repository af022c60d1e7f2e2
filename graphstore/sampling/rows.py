"""How kernels read arrays, and make the best of memory."""

import mmap
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from graphstore.intrinsics import prefetch, prefetch_once
from graphstore.sampling.kernel import INLINE, inline
from graphstore.storage.mapping import HUGE_PAGE

# A run of the edge arrays.
SPAN = np.dtype([("start", np.int64), ("size", np.int64)])
# Finding a page takes longer than reading from it. A processor looks for several at once only if
# their prefetches stand together, so spans are begun in tight loops of at least this many.
PAGES_AT_ONCE = 16
AHEAD = 64
_CACHED_BYTES = 1 << 23
_MADV_HUGEPAGE = getattr(mmap, "MADV_HUGEPAGE", 0)
_madvise: Any = types.ExternalFunction("madvise", types.int32(types.intp, types.intp, types.int32))


def of_row(values: Any, row: int) -> Any:
    """A row's own value, or one number for every row. Rows past the end get the last."""
    return values[min(row, len(values) - 1)] if np.ndim(values) else values


@overload(of_row, jit_options=INLINE, strict=False)
def _of_row(values: Any, row: Any) -> Any:
    if isinstance(values, types.Array):
        return lambda values, row: values[np.uint64(min(np.int64(row), len(values) - 1))]
    return lambda values, row: values


@inline
def is_cached(column: np.ndarray) -> bool:
    """Is it small enough to stay in a processor's cache?"""
    return column.nbytes <= _CACHED_BYTES


@inline
def fetch(column: np.ndarray, position: int) -> None:
    """Start loading an item. What is too large for a processor's cache is kept out of it."""
    if is_cached(column):
        prefetch(column, position)
    else:
        prefetch_once(column, position)


@inline
def gather_into(
    out: np.ndarray, at: int, column: np.ndarray, positions: np.ndarray, first: int, count: int
) -> None:
    """`out[at:] = column[positions[first : first + count]]`."""
    ahead = 0 if is_cached(column) else min(AHEAD, count)
    body = count - ahead if ahead else 0
    for i in range(ahead):
        prefetch_once(column, positions[np.uint64(first + i)])
    for i in range(body):
        prefetch_once(column, positions[np.uint64(first + i + AHEAD)])
        out[np.uint64(at + i)] = column[np.uint64(positions[np.uint64(first + i)])]
    for i in range(body, count):
        out[np.uint64(at + i)] = column[np.uint64(positions[np.uint64(first + i)])]


@inline
def use_huge_pages(array: np.ndarray) -> None:
    """Ask for them as NumPy does, since a large new array spends long on its page faults."""
    if array.nbytes >= 2 * HUGE_PAGE and _MADV_HUGEPAGE:
        address = np.int64(array.ctypes.data)
        _madvise(address & -mmap.PAGESIZE, array.nbytes, _MADV_HUGEPAGE)
