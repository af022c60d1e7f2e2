"""Running one function on several DDP ranks under Ray Train."""

import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import ray
import ray.train
import torch
from ray.train.torch import TorchConfig, TorchTrainer, get_device

from cluster.embedded import embedded_folder
from cluster.rank import Rank
from cluster.rendezvous import FileRendezvous
from cluster.resources import allot
from graphstore import InputError

T = TypeVar("T")

_START_SECONDS = 300
_COLLECTIVE_SECONDS = 600


class _Mailbox:
    """Carries reports and results from the ranks to the driver."""

    def __init__(self) -> None:
        self._reports: list[Any] = []
        self._results: dict[int, Any] = {}

    def report(self, message: Any) -> None:
        self._reports.append(message)

    def take_reports(self) -> list[Any]:
        reports, self._reports = self._reports, []
        return reports

    def finish(self, rank: int, result: Any) -> None:
        self._results[rank] = result

    def results(self) -> list[Any]:
        return [self._results[rank] for rank in sorted(self._results)]


def launch(
    work: Callable[[Rank], T],
    workers: int,
    *,
    on_report: Callable[[Any], None] = lambda _: None,
    shared_folder: Path | None = None,
) -> list[T]:
    """Run `work(rank)` on each of `workers` ranks, and return their results in rank order.

    On several nodes, `shared_folder` must be one that they all reach.
    """
    if not ray.is_initialized():
        raise InputError("launch needs Ray: call it inside `with cluster.connect():`")
    allotment = allot(workers)
    _await_cpus(workers * allotment.cpus)
    mailbox: Any = ray.remote(_Mailbox).options(num_cpus=0).remote()

    def run_rank() -> None:
        torch.set_num_threads(allotment.threads)
        index = ray.train.get_context().get_world_rank()
        rank = Rank(index=index, count=workers, device=get_device(), report=mailbox.report.remote)
        ray.get(mailbox.finish.remote(index, work(rank)), timeout=_COLLECTIVE_SECONDS)

    # A new folder each time: Ray Train silently resumes a run whose name it has seen.
    with tempfile.TemporaryDirectory(
        prefix=".ray-", dir=shared_folder, ignore_cleanup_errors=True
    ) as storage:
        trainer = _Trainer(
            run_rank,
            torch_config=_torch_config(allotment.backend, Path(storage).name),
            scaling_config=ray.train.ScalingConfig(
                num_workers=workers,
                use_gpu=allotment.gpus > 0,
                resources_per_worker={"CPU": allotment.cpus}
                | ({"GPU": allotment.gpus} if allotment.gpus else {}),
            ),
            run_config=ray.train.RunConfig(name="run", storage_path=str(Path(storage).resolve())),
        )
        with _relaying(mailbox, on_report):
            trainer.run()
    return ray.get(mailbox.results.remote(), timeout=_START_SECONDS)


def _await_cpus(needed: float) -> None:
    """Ray Train would wait for ever on a busy cluster."""
    deadline = time.monotonic() + _START_SECONDS
    while (free := ray.available_resources().get("CPU", 0)) < needed - 1e-3:
        if time.monotonic() > deadline:
            raise InputError(f"the workers need {needed:g} CPUs, but only {free:g} became free")
        time.sleep(0.2)


def _torch_config(backend: str, name: str) -> TorchConfig:
    if folder := embedded_folder():
        return FileRendezvous(backend, f"file://{folder / name}", _COLLECTIVE_SECONDS)
    return TorchConfig(backend, timeout_s=_COLLECTIVE_SECONDS)


class _Trainer(TorchTrainer):
    """Ctrl-C stays a KeyboardInterrupt, which Ray Train would turn into an exit."""

    _controller: Any = None

    def _register_sigint_handler(self, controller: Any) -> None:
        self._controller = controller

    def run(self) -> None:
        try:
            self.fit()
        except KeyboardInterrupt:
            if self._controller is not None:
                ray.wait([self._controller.abort.remote()], timeout=5)
            raise
        except ray.train.WorkerGroupError as error:
            for failure in error.worker_failures.values():
                cause = getattr(failure, "_base_exc", failure)
                if isinstance(cause, InputError | OSError):
                    raise cause from None
            for rank, failure in error.worker_failures.items():
                if not hasattr(failure, "_base_exc"):  # Not an exception of its own.
                    raise InputError(
                        f"worker {rank} died or hung; was it out of memory?"
                    ) from error
            raise


@contextmanager
def _relaying(mailbox: Any, on_report: Callable[[Any], None]) -> Iterator[None]:
    finished = threading.Event()

    def relay() -> None:
        last = False
        while not last:
            last = finished.wait(0.5)
            for message in ray.get(mailbox.take_reports.remote(), timeout=_START_SECONDS):
                on_report(message)

    thread = threading.Thread(target=relay, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join(30)
