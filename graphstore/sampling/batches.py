"""Several batches of seeds as the two flat arrays that kernels and actors take."""

import operator
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple, NoReturn

import numpy as np
import numpy.typing as npt

from graphstore.errors import InputError
from graphstore.ids import node_ids

_INT64 = np.dtype(np.int64)


class Batches(NamedTuple):
    """`table` has a row of (end in `nodes`, random seed) for each batch."""

    nodes: np.ndarray
    table: np.ndarray

    @classmethod
    def join(cls, nodes: Sequence[np.ndarray], seeds: Sequence[int] | np.ndarray) -> "Batches":
        if len(nodes) == 1:
            return cls(nodes[0], np.array([(len(nodes[0]), seeds[0])], np.uint64))
        table = np.empty((len(nodes), 2), np.uint64)
        table[:, 0], table[:, 1] = list(accumulate(map(len, nodes))), seeds
        return cls(np.concatenate(nodes), table)

    def split(self) -> list[np.ndarray]:
        return np.split(self.nodes, self.table[:-1, 0].tolist())


def seed_nodes(seeds: npt.ArrayLike, num_nodes: int) -> np.ndarray:
    """A copy of the seeds as 64-bit ids. The kernels check for repeats and the range."""
    if type(seeds) is not np.ndarray or seeds.dtype != _INT64:
        seeds = node_ids(seeds, num_nodes)
    if seeds.ndim != 1:
        raise InputError(f"seeds must be a list of node ids, not of shape {seeds.shape}")
    return seeds.copy()


def random_seed(seed: int) -> int:
    return operator.index(seed) & 0xFFFF_FFFF_FFFF_FFFF


def refuse_seeds(batches: Batches, num_nodes: int) -> NoReturn:
    """Say what a kernel found wrong."""
    for seeds in batches.split():
        values, counts = np.unique(node_ids(seeds, num_nodes), return_counts=True)
        if len(values) < len(seeds):
            raise InputError(f"seed {values[counts.argmax()]} is repeated; pass each seed once")
    raise AssertionError("the seeds are sound")
