"""Many chunk files, memory-mapped end to end as one NumPy array."""

import ctypes
import math
import mmap
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from graphstore.errors import StoreError
from graphstore.memory import usable_memory

# A chunk must fill whole pages to be mapped beside the next; no platform's are larger.
ALIGNMENT = 1 << 16
# Random reads through huge pages are about half as fast again, so large arrays line up with them.
HUGE_PAGE = 1 << 21
_USUAL_CHUNK_BYTES = 1 << 25
# Linux allows a process 65,530 maps, so chunks grow beyond the usual size at this many.
_MANY_CHUNKS = 1 << 12
_MAP_FIXED = 0x10
_CACHED_SHARE = 2 / 3

# Python's mmap cannot choose an address, and holds a file descriptor for each map.
_mmap = ctypes.CDLL(None, use_errno=True).mmap
_mmap.restype = ctypes.c_void_p
_mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64]


def chunk_rows(row_bytes: int, rows: int) -> int:
    """Rows per chunk for an array of about `rows` rows, with little padding.

    Chunks fill whole pages, unless rows of an awkward width would make them huge.
    """
    size = rows * row_bytes
    target = max(min(_USUAL_CHUNK_BYTES, size // 32), size // _MANY_CHUNKS)
    for page, most in (HUGE_PAGE, size // 8), (ALIGNMENT, _USUAL_CHUNK_BYTES):
        if (whole := math.lcm(row_bytes, page)) <= min(most, _USUAL_CHUNK_BYTES):
            return whole // row_bytes * max(1, target // whole)
    return max(1, target // row_bytes)


def chunk_key(index: int, ndim: int) -> str:
    return f"c/{index}" + "/0" * (ndim - 1)


class ChunkMap:
    """A read-only array whose chunks read as zeros until a file is attached to them.

    Where chunks do not fill whole pages there are gaps between them, and only `take` reads.
    `share` is about how much of the array will be attached.
    """

    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype, rows_per_chunk: int, share: float = 1
    ) -> None:
        self.shape, self.dtype = shape, dtype
        self.row_bytes = math.prod(shape[1:]) * dtype.itemsize
        self._chunk_bytes = rows_per_chunk * self.row_bytes
        count, stride = (
            max(1, -(-shape[0] // rows_per_chunk)),
            -self._chunk_bytes // ALIGNMENT * -ALIGNMENT,
        )
        self._reserved = mmap.mmap(
            -1, count * stride + HUGE_PAGE, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ
        )
        whole = np.frombuffer(self._reserved, np.uint8)
        self._offsets = range(-whole.ctypes.data % HUGE_PAGE, len(whole), stride)
        aligned = whole[self._offsets[0] :][: count * stride]
        self._bytes = aligned.reshape(count, stride)[:, : self._chunk_bytes]
        # What will stay in memory is best read in large pieces; anything else, a page at a time.
        fits = share * count * stride <= _CACHED_SHARE * usable_memory()
        self._advice = getattr(mmap, "MADV_HUGEPAGE" if fits else "MADV_RANDOM", mmap.MADV_NORMAL)
        self._chunks = self._bytes.view(dtype).reshape(count, rows_per_chunk, *shape[1:])
        self.is_contiguous: bool = self._chunks.flags.c_contiguous

    @cached_property
    def values(self) -> np.ndarray:
        assert self.is_contiguous
        return self._chunks.reshape(-1, *self.shape[1:])[: self.shape[0]]

    def take(self, rows: np.ndarray) -> np.ndarray:
        if self.is_contiguous:
            return self.values.take(rows, axis=0)
        return self._chunks[np.divmod(rows, self._chunks.shape[1])]

    def attach(self, index: int, file: Path) -> None:
        size, address = self._chunk_bytes, self._bytes[index].ctypes.data
        try:
            with file.open("rb", buffering=0) as stream:
                found = os.fstat(stream.fileno()).st_size
                if found != size:
                    raise StoreError(f"{file}: has {found:,} bytes, but should have {size:,}")
                flags = mmap.MAP_SHARED | _MAP_FIXED
                if _mmap(address, size, mmap.PROT_READ, flags, stream.fileno(), 0) != address:
                    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        except OSError as error:
            raise StoreError(f"{file}: {error.strerror}") from None
        with suppress(OSError):  # A kernel may have no huge pages.
            self._reserved.madvise(self._advice, self._offsets[index], size)


def release_pages(array: object) -> None:
    """Let go of what was read of a read-only `np.memmap`, so that it counts as no memory."""
    if isinstance(array, np.memmap) and array.mode == "r":
        array._mmap.madvise(mmap.MADV_DONTNEED)  # type: ignore[attr-defined]
