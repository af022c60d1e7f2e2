"""A check on a chunk that is cheap enough to make whenever a store is opened."""

import os
from mmap import PAGESIZE
from pathlib import Path

import xxhash

_GLANCE_BYTES = 512


def glance(file: Path, used_bytes: int) -> str:
    """A hash of the first and last bytes in use in an uncompressed chunk."""
    size = min(_GLANCE_BYTES, used_bytes)
    with file.open("rb", buffering=0) as stream:
        descriptor, starts = stream.fileno(), (0, used_bytes - size)
        _advise(descriptor, 0, 0, "POSIX_FADV_RANDOM")
        ends = b"".join(os.pread(descriptor, size, start) for start in starts)
        # A small page that is left in the cache would keep a huge one from being read there.
        for start in starts:
            _advise(descriptor, start & -PAGESIZE, 2 * PAGESIZE, "POSIX_FADV_DONTNEED")
    return xxhash.xxh3_64_hexdigest(ends)


def _advise(descriptor: int, start: int, size: int, advice: str) -> None:
    if hasattr(os, advice):
        os.posix_fadvise(descriptor, start, size, getattr(os, advice))
