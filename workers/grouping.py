"""Small batches joined into groups, each of which is sampled in one call."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from graphstore import Sample
from graphstore.sampling.batches import seed_nodes
from graphstore.sampling.plan import Plan

# Batches are sampled together until their samples take about this much memory.
GROUP_BYTES = 1 << 21
MOST_IN_A_GROUP = 128


class Group(NamedTuple):
    plan: Plan
    nodes: list[np.ndarray]
    seeds: list[int]


class Grouper:
    """Joins neighbouring batches of one plan, as many as earlier samples say will fit."""

    def __init__(self, wanted: Iterator[tuple[npt.ArrayLike, Plan, int]], num_nodes: int) -> None:
        self._wanted, self._num_nodes = wanted, num_nodes
        self._plan: Plan | None = None
        self._most_seeds = 0
        self.failure: Exception | None = None

    def __iter__(self) -> Iterator[Group]:
        nodes: list[np.ndarray] = []
        seeds: list[int] = []
        plan, room = None, 0
        try:
            for given, own_plan, seed in self._wanted:
                # A copy: the caller may refill one array for every batch.
                own = seed_nodes(given, self._num_nodes)
                size = len(own)
                if own_plan is not plan or size > room:
                    if plan:
                        yield Group(plan, nodes, seeds)
                    plan, nodes, seeds = own_plan, [], []
                    room = self._most_seeds if plan is self._plan else 0
                nodes.append(own)
                seeds.append(seed)
                room -= size
                if size > room or len(seeds) == MOST_IN_A_GROUP:
                    yield Group(own_plan, nodes, seeds)
                    plan = None
        except Exception as failure:
            self.failure = failure
        if plan:
            yield Group(plan, nodes, seeds)

    def learn(self, plan: Plan, samples: list[Sample]) -> None:
        """Groups grow gradually, in case the first seeds are no guide to the rest."""
        largest = max(samples, key=lambda sample: len(sample.nodes))
        fitting = GROUP_BYTES * len(largest.seeds) // max(1, largest.nbytes)
        self._plan, self._most_seeds = plan, min(fitting, 8 * len(samples) * len(largest.seeds))
