"""A pool of sampler actors."""

import math
import os
from itertools import pairwise
from typing import Any, Literal, Self

import ray

import graphstore
from graphstore import Graph, InputError, Sample
from graphstore.memory import parse_size
from graphstore.sampling.batches import Batches
from graphstore.sampling.plan import Plan
from workers.pool.actor import Address, SamplerActor
from workers.pool.links import Links
from workers.pool.placements import Partitioned, Replicated
from workers.ray_nodes import placed_on, this_node, working_nodes
from workers.sampler import Sampler, SamplerLostError

Placement = Literal["auto", "replicated", "partitioned"]

_MOST_THREADS = 8
_SLOWEST_FETCH = 20e6  # Bytes a second.


class SamplerPool(Sampler):
    """Ray actors that give the samples `Graph.sample` would, prefetched and in order.

    `replicated` actors each map the whole store; `partitioned` ones map only their own shards,
    and each process that uses them keeps up to `cache` bytes of each feature's hot rows.
    A pool may be passed to Ray tasks and trainers, and serves them until its maker closes it.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        actors: int = 2,
        placement: Placement = "auto",
        timeout: float = 300,
        cache: int | str = "256MB",
        on_this_node: bool = False,
    ) -> None:
        if not ray.is_initialized():
            # Ray would start itself, on every interface and probing for a cloud.
            raise InputError("a SamplerPool needs Ray: make it inside `with cluster.connect():`")
        if actors < 1:
            raise InputError(f"a pool needs at least one actor, not {actors}")
        if placement not in ("auto", "replicated", "partitioned"):
            raise InputError(f"placement is auto, replicated or partitioned, not {placement!r}")
        graph = graphstore.open(path, shards=[])
        self._timeout, self._cache_bytes = timeout, parse_size(cache)
        nodes = working_nodes()
        self.placement = placement
        if placement == "auto":
            self.placement = choose_placement(graph, [node.memory for node in nodes])
        if self.placement == "partitioned":
            actors = min(actors, graph.num_shards)
            cuts = [math.ceil(i * graph.num_shards / actors) for i in range(actors + 1)]
            self.shards = [list(range(*pair)) for pair in pairwise(cuts)]
        else:
            self.shards = [list(range(graph.num_shards))] * actors
        super().__init__(graph, min(actors + 1, _MOST_THREADS))
        if graph.compressed or "://" in graph.path:
            # An actor that has just started or moved fetches its shards before it answers.
            self._timeout += graph.nbytes * len(self.shards[0]) / graph.num_shards / _SLOWEST_FETCH
        # Shards go to the same nodes every time, whose caches hold them.
        ring = [this_node()] if on_this_node else [node.id for node in nodes]
        # Samplers reserve no CPU: if they held them all, trainers would wait for ever.
        actor: Any = ray.remote(max_restarts=-1, max_task_retries=-1)(SamplerActor)
        self._actors: list[Any] = []
        for number, shards in enumerate(self.shards):
            home, *spares = (
                ring[(number + step) % len(ring)] for step in _steps(actors, len(ring))
            )
            self._actors.append(
                actor.options(**placed_on(home, spares)).remote(
                    graph.path, graph.fingerprint, shards
                )
            )
        # Copies inherit these, since a forked child cannot call Ray.
        self._addresses: dict[int, Address] = {}
        try:
            self._client.links.await_actors()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._actors:
            self._client.links.close()
        for actor in self._actors if ray.is_initialized() else ():
            ray.kill(actor)
        self._actors, self._made = [], {}

    def remote_bytes(self) -> int:
        replies = [actor.memory.remote() for actor in self._actors if ray.is_initialized()]
        return sum(ray.get(replies, timeout=self._timeout)) if replies else 0

    def _sample(self, batches: Batches, plan: Plan) -> list[Sample]:
        return self._client.sample(batches, plan)

    @property
    def _client(self) -> Replicated | Partitioned:
        return self._in_this_process(self._connect)

    def _connect(self) -> Replicated | Partitioned:
        if not self._actors:
            raise SamplerLostError("the sampler pool is closed")
        graph = self.graph
        names = [f"{graph.path}: the sampler of shards {shards}" for shards in self.shards]
        links = Links(self._actors, names, self._addresses, self._timeout)
        if self.placement == "replicated":
            return Replicated(graph, links, len(self._actors))
        bounds = [graph.shard_bounds[shards[0]] for shards in self.shards]
        return Partitioned(graph, links, [*bounds, graph.num_nodes], self._cache_bytes)


def choose_placement(graph: Graph, node_memories: list[float]) -> Placement:
    """Replicate, which needs one call a sample, wherever the store fits in every node's memory."""
    fits = len(node_memories) == 1 or graph.nbytes < min(node_memories) / 2
    return "replicated" if fits else "partitioned"


def _steps(actors: int, nodes: int) -> list[int]:
    """How far round the nodes an actor's home and its spares are. Free nodes come first."""
    return list(dict.fromkeys(step % nodes for step in (0, actors, 1, 2, 3)))
