"""A pool of sampler actors."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from typing import Any, Literal, Self, TypeVar

import numpy as np
import ray

import graphstore
from graphstore import InputError, Sample
from graphstore.sampling.sampler import Expander
from workers.actor import SamplerActor, unpack
from workers.sampler import Request, Sampler

Placement = Literal["auto", "replicated", "partitioned"]
T = TypeVar("T")

_CALLS_AHEAD_PER_ACTOR = 2
_SEEDS_PER_CALL = 1024
_MOST_REQUESTS_PER_CALL = 16
_RESTARTS = 3


class SamplerPool(Sampler):
    """Ray actors that give the samples `Graph.sample` would, prefetched and in order.

    `replicated` actors each map the whole store; `partitioned` ones map only their own shards.
    A pool may be passed to Ray tasks and trainers, and serves them until its maker closes it.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        actors: int = 2,
        placement: Placement = "auto",
        timeout: float = 300,
    ) -> None:
        if not ray.is_initialized():
            # Ray would start itself, on every interface and probing for a cloud.
            raise InputError("a SamplerPool needs Ray: make it inside `with cluster.connect():`")
        if actors < 1:
            raise InputError(f"a pool needs at least one actor, not {actors}")
        if placement not in ("auto", "replicated", "partitioned"):
            raise InputError(f"placement is auto, replicated or partitioned, not {placement!r}")
        self._graph = graph = graphstore.open(path, shards=[])
        self._timeout = timeout
        self.placement = _choose_placement(graph) if placement == "auto" else placement
        if self.placement == "partitioned":
            actors = min(actors, graph.num_shards)
            self._owner = np.arange(graph.num_shards) * actors // graph.num_shards
            self._shards = [np.flatnonzero(self._owner == i).tolist() for i in range(actors)]
        else:
            self._shards = [list(range(graph.num_shards))] * actors
        # Samplers reserve no CPU: if they held them all, trainers would wait for ever.
        options = {"num_cpus": 0, "max_restarts": _RESTARTS, "max_task_retries": _RESTARTS}
        actor = ray.remote(SamplerActor).options(**options, scheduling_strategy="SPREAD")
        self._actors: list[Any] = [
            actor.remote(graph.path, graph.fingerprint, shards) for shards in self._shards
        ]
        try:
            for index, reply in enumerate([actor.ready.remote() for actor in self._actors]):
                self._wait(index, reply)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._actors and ray.is_initialized():
            ray.kill(self._actors.pop())
        self._actors = []

    def map(self, requests: Iterable[Request]) -> Iterator[Sample]:
        if not self._actors:
            raise InputError("the sampler pool is closed")
        # Copied at once: a caller may refill one array for every batch.
        copies = (request._replace(seeds=np.array(request.seeds)) for request in requests)
        ahead = _CALLS_AHEAD_PER_ACTOR * len(self._actors)
        if self.placement == "replicated":
            calls = (
                (index, self._actors[index].sample.remote(group))
                for index, group in zip(cycle(range(len(self._actors))), _coalesce(copies))
            )
            for index, reply in _read_ahead(calls, ahead):
                yield from unpack(self._wait(index, reply))
        else:
            expand = partial(Expander(self._graph.num_nodes), self._draw_across_shards)
            with ThreadPoolExecutor(ahead) as threads:
                futures = (threads.submit(expand, *request) for request in copies)
                for future in _read_ahead(futures, ahead):
                    yield future.result()

    def _draw_across_shards(
        self, nodes: np.ndarray, fanout: int, seed: int, hop: int
    ) -> tuple[np.ndarray, np.ndarray]:
        owners = self._owner[self._graph.shard_of(nodes)]
        rows = {index: np.flatnonzero(owners == index) for index in np.unique(owners).tolist()}
        replies = {
            index: self._actors[index].draw.remote(nodes[own], fanout, seed, hop)
            for index, own in rows.items()
        }
        parts = {index: self._wait(index, reply) for index, reply in replies.items()}
        indptr = np.zeros(len(nodes) + 1, np.int64)
        for index, (offsets, _) in parts.items():
            indptr[rows[index] + 1] = np.diff(offsets)
        np.cumsum(indptr, out=indptr)
        sources = np.empty(indptr[-1], np.int64)
        for index, (offsets, drawn) in parts.items():
            shifts = np.repeat(indptr[rows[index]] - offsets[:-1], np.diff(offsets))
            sources[shifts + np.arange(len(drawn))] = drawn
        return indptr, sources

    def _wait(self, index: int, reply: ray.ObjectRef) -> Any:
        try:
            return ray.get(reply, timeout=self._timeout)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except ray.exceptions.RayError as error:
            timed_out = isinstance(error, ray.exceptions.GetTimeoutError)
            cause = f"gave no answer in {self._timeout:g} s" if timed_out else "is lost"
            raise InputError(
                f"{self._graph.path}: the sampler of shards {self._shards[index]} {cause}"
            ) from error


def _choose_placement(graph: graphstore.Graph) -> Placement:
    """Replicate, which needs one call a sample, wherever the edges fit in every node's memory."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    smallest = min(node.get("memory", float("inf")) for node in nodes)
    fits = 4 * graph.num_edges + 8 * graph.num_nodes < smallest / 2
    return "replicated" if fits or len(nodes) == 1 else "partitioned"


def _coalesce(requests: Iterable[Request]) -> Iterator[list[Request]]:
    group: list[Request] = []
    seeds = 0
    for request in requests:
        group.append(request)
        seeds += np.size(request.seeds)
        if seeds >= _SEEDS_PER_CALL or len(group) == _MOST_REQUESTS_PER_CALL:
            yield group
            group, seeds = [], 0
    if group:
        yield group


def _read_ahead(items: Iterator[T], count: int) -> Iterator[T]:
    queue = deque(islice(items, count))
    while queue:
        queue.extend(islice(items, 1))
        yield queue.popleft()
