"""What a sampler returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np
import xxhash


@dataclass(slots=True, eq=False)
class Block:
    """One hop's edges, by destination. Its nodes are `Sample.nodes[:num_src]`.

    Destination `i` receives from `indices[indptr[i]:indptr[i + 1]]`, positions in `Sample.nodes`.
    `types` and `weights`, if they were asked for, run alongside `indices`.
    """

    indptr: np.ndarray
    indices: np.ndarray
    num_src: int
    types: np.ndarray | None = None
    weights: np.ndarray | None = None

    @property
    def num_dst(self) -> int:
        return len(self.indptr) - 1

    def destinations(self) -> np.ndarray:
        """Each edge's destination, as `indices` holds its source."""
        return np.repeat(np.arange(self.num_dst, dtype=self.indices.dtype), np.diff(self.indptr))

    def arrays(self) -> list[np.ndarray]:
        return [a for a in (self.indptr, self.indices, self.types, self.weights) if a is not None]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Block)
            and self.num_src == other.num_src
            and (self.types is None) == (other.types is None)
            and _equal(self.arrays(), other.arrays())
        )


@dataclass(slots=True, eq=False)
class Sample:
    """`nodes`: global ids, seeds first, then in order of discovery. `blocks`: input layer first.

    `degrees` and `features`, if they were asked for, have a row for each of `nodes`.
    """

    nodes: np.ndarray
    blocks: tuple[Block, ...]
    degrees: np.ndarray | None = None
    features: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def seeds(self) -> np.ndarray:
        return self.nodes[: self.blocks[-1].num_dst] if self.blocks else self.nodes

    @property
    def num_edges(self) -> int:
        edges = 0
        for block in self.blocks:
            edges += len(block.indices)
        return edges

    @property
    def nbytes(self) -> int:
        arrays = self._node_arrays() + [a for block in self.blocks for a in block.arrays()]
        return sum(array.nbytes for array in arrays)

    def _node_arrays(self) -> list[np.ndarray]:
        degrees = [] if self.degrees is None else [self.degrees]
        return [self.nodes, *degrees, *(self.features[name] for name in sorted(self.features))]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Sample)
            and self.blocks == other.blocks
            and self.features.keys() == other.features.keys()
            and _equal(self._node_arrays(), other._node_arrays())
        )


def _equal(ours: list[np.ndarray], theirs: list[np.ndarray]) -> bool:
    return len(ours) == len(theirs) and all(
        np.array_equal(a, b, equal_nan=True) for a, b in zip(ours, theirs, strict=True)
    )


def derive_seed(seed: int, *keys: int | str) -> int:
    """An independent 64-bit seed for a batch, a step or a purpose, equal on every machine."""
    return xxhash.xxh3_64_intdigest((("%s" + "/%s" * len(keys)) % (seed, *keys)).encode())


def derive_seeds(seed: int, start: int = 0) -> Iterator[int]:
    """`derive_seed(seed, i)` for each `i` from `start` on, with no Python run for any of them."""
    return map(xxhash.xxh3_64_intdigest, map(f"{seed}/%d".encode().__mod__, count(start)))
