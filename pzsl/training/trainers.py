"""Where the loop runs and who samples for it: this process, or Ray's workers and actors."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cluster
import workers
from cluster.rank import Rank
from graphstore import Graph
from graphstore.progress import note
from graphstore.threads import Mapper
from pzsl.choices import Placement
from pzsl.compute import Compute
from pzsl.training.loop import train_rank
from pzsl.training.monitor import Report
from pzsl.training.run import Run
from workers.sampler import Sampler
from workers.text import TextEncoder

_RESTARTS = 5
MODULES = "torch", "numba", "zarr", "pyarrow", "scipy", "pydantic", "safetensors", "tensorboard"


class Sampling(NamedTuple):
    """`actors` is for each trainer where they are replicated, and in all where partitioned."""

    placement: Placement = "auto"
    actors: int | None = None


class InProcess:
    def __init__(self, run: Run, graph: Graph, compute: Compute) -> None:
        self._run, self.sampler = run, workers.LocalSampler(graph)
        compute.set_up_here()

    def embedding(self, encoder: TextEncoder) -> AbstractContextManager[Mapper]:
        return nullcontext(map)

    def train(self, checkpoint_seconds: float, show: Callable[[Report], None]) -> None:
        train_rank(self._run, self.sampler, checkpoint_seconds, Rank(report=show))


class OnRay:
    """Partitioned samplers sit beside their shards, and replicated ones beside each trainer."""

    def __init__(
        self, run: Run, graph: Graph, compute: Compute, sampling: Sampling, stack: ExitStack
    ) -> None:
        from cluster.embedded import embedded_folder
        from cluster.resources import allot
        from workers.pool.pool import choose_placement
        from workers.ray_nodes import working_nodes

        self._run, self._compute = run, compute
        self._workers, self._actors = compute.workers or 1, sampling.actors
        stack.enter_context(compute.connected())
        allotment = allot(self._workers, **compute.needs)
        self._has_only_these_cores = bool(embedded_folder()) and not allotment.gpus
        cluster.check_reach(read=[run.graph, run.data], write=[run.folder], modules=MODULES)
        nodes, placement = working_nodes(), sampling.placement
        if placement == "auto":
            placement = choose_placement(graph, [node.memory for node in nodes])
        note(f"Starting {placement} samplers and {allotment}")
        self._pool: Sampler | None = None
        if placement == "partitioned":
            actors = sampling.actors or max(2, len(nodes))
            self._pool = stack.enter_context(workers.SamplerPool(run.graph, actors, placement))
        # For the driver, which goes through all the labels' neighbours before and after training.
        self.sampler = self._pool or workers.LocalSampler(graph)

    def embedding(self, encoder: TextEncoder) -> AbstractContextManager[Mapper]:
        if self._has_only_these_cores:  # Workers would each load the model, and be no faster.
            return nullcontext(map)
        return self._compute.running_models(read=encoder.files, modules=encoder.modules)

    def train(self, checkpoint_seconds: float, show: Callable[[Report], None]) -> None:
        work = partial(_on_rank, self._run, self._pool, self._actors or 1, checkpoint_seconds)
        needs = self._compute.needs
        cluster.launch(work, self._workers, on_report=show, restarts=_RESTARTS, **needs)


@contextmanager
def trainers_for(
    run: Run, graph: Graph, compute: Compute, sampling: Sampling
) -> Iterator[InProcess | OnRay]:
    """One worker with no cluster and no choice of samplers needs no Ray."""
    with ExitStack() as stack:
        compute = replace(compute, address=compute.address or os.environ.get("RAY_ADDRESS"))
        if compute.uses_ray or sampling != Sampling():
            yield OnRay(run, graph, compute, sampling, stack)
        else:
            yield InProcess(run, graph, compute)


def _on_rank(
    run: Run, pool: Sampler | None, actors: int, checkpoint_seconds: float, rank: Rank
) -> None:
    with ExitStack() as stack:
        if pool is None:
            own = workers.SamplerPool(run.graph, actors, "replicated", on_this_node=True)
            pool = stack.enter_context(own)
        train_rank(run, pool, checkpoint_seconds, rank)
