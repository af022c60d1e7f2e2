"""Sizes of memory."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from graphstore.errors import InputError

_BATCH_BYTES = 1 << 24


@cache
def usable_memory() -> int:
    """The machine's bytes of memory, or its container's limit if that is less."""
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        return min(installed, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return installed


def parse_size(size: int | str) -> int:
    """Bytes from `500MB`, `2 GiB`, `4g` or a plain number."""
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) *(?:([kmgt])(i?))?b?", str(size).strip().lower())
    if not match:
        raise InputError(f"memory {size!r} is not a size such as 500MB or 2GB")
    number, prefix, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** " kmgt".index(prefix or " "))


def row_batches(rows: int, row_bytes: int) -> Iterator[slice]:
    """Pieces small enough that an array larger than memory can go through them."""
    step = max(1, _BATCH_BYTES // max(1, row_bytes))
    return (slice(start, min(rows, start + step)) for start in range(0, rows, step))


def private_bytes() -> int:
    """This process's memory, less the mapped files that the system shares and may evict."""
    import psutil

    memory = psutil.Process().memory_info()
    return memory.rss - getattr(memory, "shared", 0)
