"""The interface that in-process sampling and the pool share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy.typing as npt

from graphstore import Graph, Sample, derive_seed


class Request(NamedTuple):
    """The arguments of `Graph.sample`."""

    seeds: npt.ArrayLike
    fanouts: Sequence[int]
    seed: int


class Sampler(ABC):
    @abstractmethod
    def map(self, requests: Iterable[Request]) -> Iterator[Sample]:
        """A sample for each request, in order. Requests may be read ahead."""

    def sample(self, seeds: npt.ArrayLike, fanouts: Sequence[int], seed: int = 0) -> Sample:
        return next(self.map([Request(seeds, fanouts, seed)]))

    def stream(
        self,
        batches: Iterable[npt.ArrayLike],
        fanouts: Sequence[int],
        seed: int = 0,
        start: int = 0,
    ) -> Iterator[Sample]:
        """Sample batch `i` with `derive_seed(seed, i)`, skipping the batches before `start`."""
        numbered = islice(enumerate(batches), start, None)
        return self.map(Request(seeds, fanouts, derive_seed(seed, i)) for i, seeds in numbered)


class LocalSampler(Sampler):
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def map(self, requests: Iterable[Request]) -> Iterator[Sample]:
        return (self.graph.sample(*request) for request in requests)
