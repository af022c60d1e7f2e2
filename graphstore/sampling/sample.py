"""What a sampler returns."""

from dataclasses import dataclass

import numpy as np
import xxhash


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    """One hop's edges, by destination. Its nodes are `Sample.nodes[:num_src]`.

    Destination `i` receives from `indices[indptr[i]:indptr[i + 1]]`, positions in `Sample.nodes`.
    """

    indptr: np.ndarray
    indices: np.ndarray
    num_src: int

    @property
    def num_dst(self) -> int:
        return len(self.indptr) - 1

    def destinations(self) -> np.ndarray:
        """Each edge's destination, as `indices` holds its source."""
        return np.repeat(np.arange(self.num_dst), np.diff(self.indptr))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Block)
            and self.num_src == other.num_src
            and np.array_equal(self.indptr, other.indptr)
            and np.array_equal(self.indices, other.indices)
        )


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    """`nodes`: global ids, seeds first, then in order of discovery. `blocks`: input layer first."""

    nodes: np.ndarray
    blocks: tuple[Block, ...]

    @property
    def num_edges(self) -> int:
        return sum(len(block.indices) for block in self.blocks)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Sample)
            and np.array_equal(self.nodes, other.nodes)
            and self.blocks == other.blocks
        )


def derive_seed(seed: int, *keys: int | str) -> int:
    """An independent 64-bit seed for a batch, a step or a purpose, equal on every machine."""
    return xxhash.xxh3_64_intdigest("/".join(map(str, (seed, *keys))).encode())
