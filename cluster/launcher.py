"""Running one function on several DDP ranks under Ray Train, and again after a fault."""

import os
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, Unpack

import ray
import ray.train
import torch
from ray.train.torch import get_device
from ray.train.v2.api.config import FailureConfig

from cluster.embedded import embedded_folder
from cluster.mailbox import Mailbox
from cluster.rank import Rank
from cluster.rendezvous import Rendezvous
from cluster.resources import Allotment, Needs, allot
from cluster.trainer import Trainer, WorkersLostError, for_the_driver
from graphstore.progress import note

T = TypeVar("T")

_COLLECTIVE_SECONDS = 600
_REPLACEMENT_SECONDS = 600
# Workers that ran for this long had recovered, so earlier faults are forgotten.
_STEADY_SECONDS = 1800


def launch(
    work: Callable[[Rank], T],
    workers: int,
    *,
    on_report: Callable[[Any], None] = lambda _: None,
    restarts: int = 0,
    **needs: Unpack[Needs],
) -> list[T]:
    """Run `work(rank)` on each of `workers` ranks, and return their results in rank order.

    If a rank, a node or the network fails, all ranks call `work` again, up to `restarts` times.
    """
    allotment, wait, faults = allot(workers, **needs), needs.get("wait", 0), 0
    while True:
        started = time.monotonic()
        try:
            return _attempt(work, allotment, on_report, wait)
        except WorkersLostError as fault:
            faults = 1 if time.monotonic() - started > _STEADY_SECONDS else faults + 1
            if faults > restarts:
                raise
            note(f"Restarting the workers ({faults} of {restarts}): {fault}")
            allotment.secure(max(_REPLACEMENT_SECONDS, wait))


def _attempt(
    work: Callable[[Rank], T], allotment: Allotment, on_report: Callable[[Any], None], wait: float
) -> list[T]:
    folder, mailbox = Path.cwd(), Mailbox()
    # A new folder each time: Ray Train silently resumes a run whose name it has seen.
    with (
        tempfile.TemporaryDirectory(dir=embedded_folder(), ignore_cleanup_errors=True) as storage,
        mailbox.relaying(on_report),
    ):

        def run_rank() -> None:
            with suppress(OSError):  # So that relative paths mean what they do in the driver.
                os.chdir(folder)
            torch.set_num_threads(allotment.threads)
            index, count = ray.train.get_context().get_world_rank(), allotment.workers
            rank = Rank(index=index, count=count, device=get_device(), report=mailbox.report)
            if rank.device.type == "cuda":
                torch.cuda.set_device(rank.device)
            try:
                result = work(rank)
            except Exception as error:
                raise for_the_driver(error) from None
            mailbox.finish(index, result)

        Trainer(
            run_rank,
            backend_config=Rendezvous(
                # NCCL refuses two ranks on one GPU.
                backend="cpu:gloo,cuda:nccl" if allotment.gpus == 1 else "gloo",
                timeout_s=_COLLECTIVE_SECONDS,
                # A port would have torch ask DNS for the name of 127.0.0.1.
                meeting_file=str(Path(storage) / "meeting") if embedded_folder() else None,
            ),
            scaling_config=ray.train.ScalingConfig(
                num_workers=allotment.workers,
                use_gpu=allotment.gpus > 0,
                resources_per_worker=allotment.bundle,
            ),
            run_config=ray.train.RunConfig(
                name="run",
                storage_path=storage,
                failure_config=FailureConfig(controller_failure_limit=0, max_preemption_failures=0),
            ),
        ).run(wait)
    return mailbox.results()
