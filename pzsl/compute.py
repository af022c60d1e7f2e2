"""Where a command does its work: the options that they share, and what comes of them."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cluster
from cluster.job_setting import job_config
from cluster.process import hide_gpus
from graphstore import InputError
from graphstore.threads import Mapper

if TYPE_CHECKING:
    from cluster.resources import Needs

# What a worker that runs a pretrained model reserves of its node.
_MODEL_MEMORY = 1_500_000_000


@dataclass(frozen=True, kw_only=True)
class Compute:
    """`threads` and `gpus` are for each worker."""

    address: str | None = None
    workers: int | None = None
    threads: int | None = None
    gpus: float | None = None
    wait: float = 0
    # With no count of workers, take as many as fit, on this machine too.
    fill: bool = False
    # In this very process, even if it is part of a cluster.
    here: bool = False

    @property
    def uses_ray(self) -> bool:
        is_several = self.workers > 1 if self.workers else self.fill
        return not self.here and bool(self.address or is_several or job_config())

    @property
    def needs(self) -> "Needs":
        return {"threads": self.threads, "gpus": self.gpus, "wait": self.wait}

    def set_up_here(self) -> None:
        """Apply the options to this process, which has not yet used a GPU."""
        if self.gpus == 0:
            hide_gpus()
        if self.gpus or self.threads:
            import torch

            if self.gpus and not torch.cuda.is_available():
                raise InputError("--gpus asks for a GPU, but torch finds none on this machine")
            torch.set_num_threads(self.threads or torch.get_num_threads())

    @contextmanager
    def connected(self) -> Iterator[None]:
        # Ray prints some of its warnings to stdout.
        with redirect_stdout(sys.stderr), cluster.connect(self.address):
            yield

    @contextmanager
    def spreading(self, memory: int, timeout: float = 6 * 3600, **checks: Any) -> Iterator[Mapper]:
        """A `map` on the cluster, once it has passed `check_reach(**checks)`; with none, `map`."""
        if not self.uses_ray:
            yield map
            return
        with (
            self.connected(),
            cluster.Spread(self.workers, timeout=timeout, memory=memory, **self.needs) as spread,
        ):
            cluster.check_reach(**checks)
            yield spread

    def running_models(self, **checks: Any) -> AbstractContextManager[Mapper]:
        if not self.uses_ray:
            self.set_up_here()
        return self.spreading(_MODEL_MEMORY, **checks)
