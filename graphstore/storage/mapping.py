"""Many chunk files, memory-mapped end to end as one NumPy array."""

import ctypes
import math
import mmap
import os
from pathlib import Path

import numpy as np

from graphstore.errors import StoreError

# A chunk must fill whole pages to be mapped beside the next; no platform's are larger.
ALIGNMENT = 1 << 16
_USUAL_CHUNK_BYTES = 1 << 25
# Linux allows a process 65,530 maps, so chunks grow beyond the usual size at this many.
_MANY_CHUNKS = 1 << 12
_MAP_FIXED = 0x10

# Python's mmap cannot choose an address, and holds a file descriptor for each map.
_mmap = ctypes.CDLL(None, use_errno=True).mmap
_mmap.restype = ctypes.c_void_p
_mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64]


def chunk_rows(row_bytes: int, rows: int) -> int:
    """Rows per chunk for an array of about `rows` rows: page-aligned, with little padding."""
    size = rows * row_bytes
    target = max(min(_USUAL_CHUNK_BYTES, size // 32), size // _MANY_CHUNKS)
    aligned = ALIGNMENT // math.gcd(row_bytes, ALIGNMENT)
    return aligned * max(1, target // (aligned * row_bytes))


def chunk_key(index: int, ndim: int) -> str:
    return f"c/{index}" + "/0" * (ndim - 1)


class ChunkMap:
    """A read-only array whose chunks read as zeros until a file is attached to them."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype, rows_per_chunk: int) -> None:
        self._chunk_bytes = rows_per_chunk * math.prod(shape[1:]) * dtype.itemsize
        self._chunks = max(1, -(-shape[0] // rows_per_chunk))
        size = self._chunks * self._chunk_bytes
        reserved = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ)
        self._bytes = np.frombuffer(reserved, np.uint8)
        self.values = np.frombuffer(reserved, dtype, math.prod(shape)).reshape(shape)

    def attach(self, index: int, file: Path) -> None:
        if not 0 <= index < self._chunks:
            raise IndexError(f"chunk {index} lies outside the array")
        size = self._chunk_bytes
        address = self._bytes.ctypes.data + index * size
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


def release_pages(array: object) -> None:
    """Let go of what was read of a read-only `np.memmap`, so that it counts as no memory."""
    if isinstance(array, np.memmap) and array.mode == "r":
        array._mmap.madvise(mmap.MADV_DONTNEED)  # type: ignore[attr-defined]
