"""How a store is built, whatever its source."""

from dataclasses import dataclass

from graphstore.errors import InputError
from graphstore.memory import parse_size, usable_memory
from graphstore.threads import Mapper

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
    spread: Mapper = map

    def __post_init__(self) -> None:
        if not 1 <= self.shards <= MOST_SHARDS:
            raise InputError(f"shards must be from 1 to {MOST_SHARDS:,}, not {self.shards}")
        if parse_size(self.memory) < _LEAST_BYTES:
            raise InputError(f"memory {self.memory} is too little; give a unit, as in 2GB")

    @property
    def is_spread(self) -> bool:
        return self.spread is not map

    def edge_bytes(self, node_bytes: int) -> int:
        """The memory left for edges when the nodes' names take `node_bytes`."""
        budget = min(parse_size(self.memory), usable_memory() * 3 // 4)
        return max(budget - _OVERHEAD_BYTES - node_bytes, budget // 8)
