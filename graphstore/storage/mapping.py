"""Many chunk files, memory-mapped end to end as one NumPy array."""

import ctypes
import math
import mmap
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from graphstore.errors import StoreError

# A chunk must fill whole pages to be mapped beside the next; no platform's are larger.
ALIGNMENT = 1 << 16
MAX_CHUNK_BYTES = 1 << 26
_MAP_FIXED = 0x10

# Python's mmap cannot choose an address, and holds a file descriptor for each map.
_mmap = ctypes.CDLL(None, use_errno=True).mmap
_mmap.restype = ctypes.c_void_p
_mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64]


def chunk_rows(row_bytes: int, rows: int | None) -> int:
    """Rows per chunk for an array of about `rows` rows: page-aligned, with little padding."""
    target = MAX_CHUNK_BYTES if rows is None else min(MAX_CHUNK_BYTES, rows * row_bytes // 32)
    aligned = ALIGNMENT // math.gcd(row_bytes, ALIGNMENT)
    return aligned * max(1, target // (aligned * row_bytes))


def chunk_key(index: int, ndim: int) -> str:
    return f"c/{index}" + "/0" * (ndim - 1)


def map_chunks(
    files: Iterable[tuple[int, Path]], shape: tuple[int, ...], dtype: np.dtype, rows_per_chunk: int
) -> np.ndarray:
    """A read-only array over (chunk index, file) pairs. Callers must stay within those chunks."""
    chunk_bytes = rows_per_chunk * math.prod(shape[1:]) * dtype.itemsize
    size = max(1, math.ceil(shape[0] / rows_per_chunk)) * chunk_bytes
    reserved = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ)
    array = np.frombuffer(reserved, dtype, math.prod(shape)).reshape(shape)
    start = np.frombuffer(reserved, np.uint8).ctypes.data
    for index, file in files:
        if not 0 <= index * chunk_bytes < size:
            raise IndexError(f"chunk {index} lies outside the array")
        _map_file(file, start + index * chunk_bytes, chunk_bytes)
    return array


def _map_file(file: Path, address: int, size: int) -> None:
    try:
        with file.open("rb") as stream:
            found = os.fstat(stream.fileno()).st_size
            if found != size:
                raise StoreError(f"{file}: has {found:,} bytes, but should have {size:,}")
            flags = mmap.MAP_SHARED | _MAP_FIXED
            if _mmap(address, size, mmap.PROT_READ, flags, stream.fileno(), 0) != address:
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    except OSError as error:
        raise StoreError(f"{file}: {error.strerror}") from None
