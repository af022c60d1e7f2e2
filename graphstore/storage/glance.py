"""A check on a chunk that is cheap enough to make whenever a store is opened."""

import os
from pathlib import Path

import xxhash

_GLANCE_BYTES = 512


def glance(file: Path, used_bytes: int) -> str:
    """A hash of the first and last bytes in use in an uncompressed chunk."""
    size = min(_GLANCE_BYTES, used_bytes)
    with file.open("rb", buffering=0) as stream:
        ends = (os.pread(stream.fileno(), size, start) for start in (0, used_bytes - size))
        return xxhash.xxh3_64_hexdigest(b"".join(ends))
