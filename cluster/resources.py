"""What each trainer gets of the cluster."""

import math
from dataclasses import dataclass

import ray

from cluster.embedded import embedded_folder
from graphstore import InputError


@dataclass(frozen=True)
class Allotment:
    cpus: float
    gpus: float

    @property
    def threads(self) -> int:
        return max(1, int(self.cpus))

    @property
    def backend(self) -> str:
        # NCCL refuses two ranks on one GPU.
        return "nccl" if self.gpus == 1 else "gloo"


def allot(workers: int) -> Allotment:
    """Split an embedded cluster among the workers; take one CPU each of a shared one.

    Workers get a GPU each where there are enough, and share them where there are fewer.
    """
    resources = ray.cluster_resources()
    cpus, gpus = resources.get("CPU", 0), resources.get("GPU", 0)
    if embedded_folder():
        cpu_share = cpus // workers or _fraction(workers, cpus)
    elif cpus < workers:
        raise InputError(f"{workers} workers need {workers} CPUs, but the cluster has {cpus:g}")
    else:
        cpu_share = 1
    return Allotment(cpu_share, _fraction(workers, gpus) if gpus else 0)


def _fraction(workers: int, units: float) -> float:
    """Ray packs fractions into single units, and counts in steps of 0.0001."""
    return math.floor(10_000 / math.ceil(workers / units)) / 10_000
