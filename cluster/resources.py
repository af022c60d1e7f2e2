"""What each worker gets of the cluster, and whether the cluster has it."""

import math
from dataclasses import dataclass, replace
from typing import Any, TypedDict, Unpack

import ray
from ray.util import placement_group, placement_group_table, remove_placement_group
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from cluster.embedded import embedded_folder
from cluster.reach import await_start
from graphstore import InputError
from graphstore.progress import note
from workers.ray_nodes import live_nodes

# Long enough for Ray to take back what a job that has just ended held.
_GRACE_SECONDS = 10
_with_cuda: set[str] = set()


class Needs(TypedDict, total=False):
    """Of each worker. `wait` is the seconds to give a busy or growing cluster."""

    threads: int | None
    gpus: float | None
    memory: int
    wait: float


@dataclass(frozen=True, kw_only=True)
class Allotment:
    workers: int
    threads: int
    cpus: float
    gpus: float
    memory: int

    def __str__(self) -> str:
        gpus = f"{self.gpus:g} GPU" if self.gpus else "no GPU"
        return f"{self.workers} worker(s), each with {self.threads} thread(s) and {gpus}"

    @property
    def bundle(self) -> dict[str, float]:
        amounts = {"CPU": self.cpus, "GPU": self.gpus, "memory": self.memory}
        return {name: amount for name, amount in amounts.items() if amount}

    def secure(self, wait: float) -> None:
        """Return once there is room for all the workers, or say what is missing."""
        nodes = _nodes()
        if wait or _room(self.bundle, nodes) >= self.workers:
            # Asking is also what makes an autoscaler add nodes.
            group = placement_group([self.bundle] * self.workers)
            try:
                if not (is_ready := group.wait(_GRACE_SECONDS)) and wait:
                    note(f"Waiting up to {wait:g} s: {self._shortage()}")
                    is_ready = group.wait(math.ceil(wait))
                if is_ready:
                    if self.gpus:
                        _check_cuda(group, self.gpus)
                    return
            finally:
                remove_placement_group(group)
        raise InputError(f"{self._shortage()}; ask for less, or pass a longer --wait")

    def _shortage(self) -> str:
        nodes, free = _nodes(), ray.available_resources()
        needs = f"{self.workers} worker(s) need {_listed(self.bundle)} each"
        if (room := _room(self.bundle, nodes)) >= self.workers:
            left = {name: free.get(name, 0) for name in self.bundle}
            return f"{needs}, but other work leaves {_listed(left)} free"
        total = {name: sum(node.get(name, 0) for node in nodes) for name in self.bundle}
        return f"{needs}, but {len(nodes)} node(s) with {_listed(total)} in all hold only {room}"


def allot(workers: int | None, **needs: Unpack[Needs]) -> Allotment:
    """Check that the workers fit. With no count, one must, and as many as could are counted.

    By default they split an embedded cluster's cores, and take one each of a shared one. They
    get a GPU each where there are enough, and share them where there are fewer.
    """
    if not ray.is_initialized():
        raise InputError("workers need Ray: start them inside `with cluster.connect():`")
    threads, gpus, memory = needs.get("threads"), needs.get("gpus"), needs.get("memory", 0)
    if any(count is not None and count < 1 for count in (workers, threads)):
        raise InputError("workers and threads must be at least 1")
    if gpus is not None and not 0 <= gpus <= 1:
        raise InputError(f"a worker takes from 0 to 1 GPU, not {gpus:g}")
    total, wait = ray.cluster_resources(), needs.get("wait", 0)
    if gpus is None:
        # Whoever waits expects more nodes, and so has no reason to share.
        gpus = 0 if not total.get("GPU") else 1 if wait else _share(workers or 1, total["GPU"])
    if workers is None:
        one = allot(1, **needs | {"threads": threads or 1, "gpus": gpus})
        return replace(one, workers=_room(one.bundle, _nodes()))
    cpus: float = threads or 1
    if embedded_folder():
        even = total["CPU"] // workers or _share(workers, total["CPU"])
        cpus, memory = min(threads or even, even), 0
    allotment = Allotment(
        workers=workers, threads=threads or max(1, int(cpus)), cpus=cpus, gpus=gpus, memory=memory
    )
    allotment.secure(wait)
    return allotment


def _check_cuda(group: Any, gpus: float) -> None:
    """Ray counts GPUs that torch may be unable to use."""
    nodes = placement_group_table(group)["bundles_to_node_id"]
    bundles = {node: bundle for bundle, node in nodes.items() if node not in _with_cuda}
    check: Any = ray.remote(num_cpus=0, num_gpus=gpus)(_node_without_cuda)
    replies = [
        check.options(scheduling_strategy=PlacementGroupSchedulingStrategy(group, each)).remote()
        for each in bundles.values()
    ]
    await_start(replies)
    if lacking := list(filter(None, ray.get(replies))):
        raise InputError(
            f"on {', '.join(lacking)}: torch cannot use the GPU; check its build and the driver, "
            "or pass --gpus 0"
        )
    _with_cuda.update(bundles)


def _node_without_cuda() -> str | None:
    import torch

    return None if torch.cuda.is_available() else ray.util.get_node_ip_address()


def _nodes() -> list[dict[str, float]]:
    return [node["Resources"] for node in live_nodes()]


def _room(bundle: dict[str, float], nodes: list[dict[str, float]]) -> int:
    return sum(
        min(math.floor(node.get(name, 0) / amount + 1e-6) for name, amount in bundle.items())
        for node in nodes
    )


def _listed(amounts: dict[str, float]) -> str:
    return " and ".join(
        f"{amount / 1e9:.3g} GB of memory" if name == "memory" else f"{amount:g} {name}(s)"
        for name, amount in amounts.items()
    )


def _share(workers: int, units: float) -> float:
    """Ray packs fractions into single units, and counts in steps of 0.0001."""
    return math.floor(10_000 / math.ceil(workers / units)) / 10_000
