"""How a store is built, whatever its source."""

import os
import re
from dataclasses import dataclass

from graphstore.errors import InputError

MOST_SHARDS = 1 << 16
# What the interpreter, Numba, Arrow and the blocks in flight take of the budget.
_OVERHEAD_BYTES = 350_000_000
_LEAST_BYTES = 1 << 16


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    shards: int = 4
    memory: int | str = "2GB"
    reverse: bool = False
    compress: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.shards <= MOST_SHARDS:
            raise InputError(f"shards must be from 1 to {MOST_SHARDS:,}, not {self.shards}")
        if parse_size(self.memory) < _LEAST_BYTES:
            raise InputError(f"memory {self.memory} is too little; give a unit, as in 2GB")

    def edge_bytes(self, node_bytes: int) -> int:
        """The memory left for edges when the nodes' names take `node_bytes`."""
        installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        budget = min(parse_size(self.memory), installed * 3 // 4)
        return max(budget - _OVERHEAD_BYTES - node_bytes, budget // 8)


def parse_size(size: int | str) -> int:
    """Bytes from `500MB`, `2 GiB`, `4g` or a plain number."""
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) *(?:([kmgt])(i?))?b?", str(size).strip().lower())
    if not match:
        raise InputError(f"memory {size!r} is not a size such as 500MB or 2GB")
    number, prefix, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** " kmgt".index(prefix or " "))
