"""Epochs of samples for an ordinary PyTorch loop."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Unpack

import numpy as np
import numpy.typing as npt
from torch import distributed

from graphstore import Graph, InputError, Sample, derive_seed
from graphstore.sampling.plan import Fanout, Options, listed_fanouts
from workers.sampler import LocalSampler, Sampler


class Loader:
    """Each pass is the next epoch over `nodes`, prefetched from a graph or from a sampler.

    `batch_size` is the global batch. Under DDP every rank takes its share of each batch, so all
    make `len(loader)` steps, none of them empty, and each node comes once an epoch.
    """

    def __init__(
        self,
        source: Graph | Sampler,
        nodes: npt.ArrayLike,
        fanouts: Sequence[Fanout],
        batch_size: int,
        *,
        shuffle: bool = True,
        drop_last: bool = False,
        seed: int = 0,
        **options: Unpack[Options],
    ) -> None:
        self._sampler = LocalSampler(source) if isinstance(source, Graph) else source
        self._nodes = self._sampler.graph.sample(nodes, []).nodes
        fanouts = listed_fanouts(fanouts)
        self._sampler.graph.planner.plan(fanouts, options)
        self._fanouts, self._options, self._shuffle, self._seed = fanouts, options, shuffle, seed
        self._batch_size, self._drop_last = batch_size, drop_last
        self.set_epoch(0)
        self._bounds()

    def set_epoch(self, epoch: int, start: int = 0) -> None:
        """Make the next pass this epoch, from its step `start`: that resumes a run exactly."""
        self._epoch, self._start = epoch, start

    def __len__(self) -> int:
        return len(self._bounds()) - 1

    def __iter__(self) -> Iterator[Sample]:
        seed, start, nodes = derive_seed(self._seed, "epoch", self._epoch), self._start, self._nodes
        self.set_epoch(self._epoch + 1)
        if self._shuffle:
            nodes = np.random.default_rng(seed).permutation(nodes)
        rank, ranks = _place()
        batches = (nodes[low + rank : high : ranks] for low, high in pairwise(self._bounds()))
        return self._sampler.stream(batches, self._fanouts, seed, start, **self._options)

    def _bounds(self) -> list[int]:
        """A last batch too small to give every rank a node joins the one before it."""
        count, size, ranks = len(self._nodes), self._batch_size, _place()[1]
        if size < ranks or 0 < count < ranks:
            raise InputError(f"a batch of {min(size, count)} nodes cannot feed {ranks} rank(s)")
        if self._drop_last:
            return list(range(0, count + 1, size))
        return [*range(0, count - ranks + 1, size), count]


def _place() -> tuple[int, int]:
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1
