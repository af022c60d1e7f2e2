"""The interface that in-process sampling and the pool share."""

import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import islice, repeat
from typing import Any, NamedTuple, TypeVar, Unpack

import numpy as np
import numpy.typing as npt

from graphstore import Graph, InputError, Sample
from graphstore.sampling.batches import Batches, random_seed, seed_nodes
from graphstore.sampling.plan import Fanout, Options, Plan
from graphstore.sampling.sample import derive_seeds
from workers.grouping import Group, Grouper

T = TypeVar("T")


class Request(NamedTuple):
    """The arguments of `Graph.sample`."""

    seeds: npt.ArrayLike
    fanouts: Sequence[Fanout]
    seed: int
    options: Options = {}  # noqa: RUF012


class SamplerLostError(InputError):
    """Some shards can no longer be sampled."""


class Sampler(ABC):
    """Samples on `threads` threads, ahead of the caller. It may be pickled."""

    def __init__(self, graph: Graph, threads: int) -> None:
        if threads < 1:
            raise InputError(f"a sampler needs at least one thread, not {threads}")
        self.graph, self.num_nodes, self._threads = graph, graph.num_nodes, threads
        self.fingerprint, self.edge_types = graph.fingerprint, graph.edge_types
        self._made: dict[tuple[int, str], Any] = {}

    @abstractmethod
    def _sample(self, batches: Batches, plan: Plan) -> list[Sample]: ...

    def sample(
        self,
        seeds: npt.ArrayLike,
        fanouts: Sequence[Fanout],
        seed: int = 0,
        **options: Unpack[Options],
    ) -> Sample:
        """What `Graph.sample` gives."""
        batches = Batches.join([seed_nodes(seeds, self.graph.num_nodes)], [random_seed(seed)])
        return self._sample(batches, self.graph.planner.plan(fanouts, options))[0]

    def degrees(self, ids: np.ndarray) -> np.ndarray:
        """What `Graph.degrees` gives, for distinct nodes."""
        degrees = self.sample(ids, [], include=["degrees"]).degrees
        assert degrees is not None
        return degrees

    def stream(
        self,
        batches: Iterable[npt.ArrayLike],
        fanouts: Sequence[Fanout],
        seed: int = 0,
        start: int = 0,
        **options: Unpack[Options],
    ) -> Iterator[Sample]:
        """Sample batch `i` with `derive_seed(seed, i)`, skipping the batches before `start`."""
        plans = repeat(self.graph.planner.plan(fanouts, options))
        rest = islice(batches, start, None)
        return self._prefetch(zip(rest, plans, derive_seeds(seed, start), strict=False))

    def map(self, requests: Iterable[Request]) -> Iterator[Sample]:
        """A sample for each request, in order."""
        return self._prefetch(
            (seeds, self.graph.planner.plan(fanouts, options), random_seed(seed))
            for seeds, fanouts, seed, options in requests
        )

    def remote_bytes(self) -> int:
        """The private memory of the other processes that sample for this one."""
        return 0

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_made": {}}

    def _in_this_process(self, make: Callable[[], T]) -> T:
        """Threads and connections survive no pickle and no fork, so each process has its own."""
        key = os.getpid(), make.__name__
        if key not in self._made:
            self._made.setdefault(key, make())
        return self._made[key]

    def _start_threads(self) -> Executor:
        return ThreadPoolExecutor(self._threads, "pzsl-sampler")

    def _prefetch(self, wanted: Iterator[tuple[npt.ArrayLike, Plan, int]]) -> Iterator[Sample]:
        """A failure, here or in the caller's iterator, comes after the samples before it."""
        executor = self._in_this_process(self._start_threads)
        grouper = Grouper(wanted, self.graph.num_nodes)
        groups = iter(grouper)
        queue: deque[tuple[Group, Future[list[Sample]]]] = deque()
        try:
            while True:
                for group in islice(groups, 2 * self._threads - len(queue)):
                    batches = Batches.join(group.nodes, group.seeds)
                    queue.append((group, executor.submit(self._sample, batches, group.plan)))
                if not queue:
                    break
                group, future = queue.popleft()
                try:
                    samples = future.result()
                except InputError as error:
                    if isinstance(error, SamplerLostError) or len(group.nodes) == 1:
                        raise
                    for nodes, seed in zip(group.nodes, group.seeds, strict=True):
                        yield from self._sample(Batches.join([nodes], [seed]), group.plan)
                else:
                    grouper.learn(group.plan, samples)
                    yield from samples
        finally:
            for _, future in queue:
                future.cancel()
        if grouper.failure:
            raise grouper.failure


class LocalSampler(Sampler):
    """Samples in this process."""

    def __init__(self, graph: Graph, threads: int = 1) -> None:
        super().__init__(graph, threads)

    def _sample(self, batches: Batches, plan: Plan) -> list[Sample]:
        return self.graph.with_rows(self.graph.sampler.sample(*batches, plan), plan)
