"""What a run tells of itself as it goes: its starts, its curves, and reports for the driver."""

import json
import time
from datetime import UTC, datetime
from typing import NamedTuple

import torch
from torch.utils.tensorboard import SummaryWriter

from cluster.code import versions
from cluster.feed import Feed
from cluster.rank import Rank
from pzsl.training.run import CURVES, STARTS, Run


class Report(NamedTuple):
    steps_done: int
    loss: float
    seconds_a_step: float
    # The share of that time that the ranks spent waiting for samples.
    waiting: float


class Monitor:
    """Every rank makes the same calls, and rank 0 alone writes."""

    def __init__(self, run: Run, rank: Rank, start: int, steps: Feed) -> None:
        self._config, self._rank, self._steps = run.config, rank, steps
        self._steps_before = run.config.steps * (len(run.stages) - 1)
        self._curves: SummaryWriter | None = None
        if rank.index == 0:
            _note_start(run, rank, start)
            # Points beyond the checkpoint are about to be made again.
            self._curves = SummaryWriter(run.folder / CURVES, purge_step=start + 1)
        self._last = start, time.perf_counter(), steps.waited

    def record(self, done: int, loss: float) -> None:
        now = done, time.perf_counter(), self._steps.waited
        steps, seconds, waited = (new - old for new, old in zip(now, self._last, strict=True))
        self._last = now
        report = Report(done, loss, seconds / steps, self._rank.mean(waited / seconds))
        if self._curves:
            self._rank.report(report._replace(steps_done=self._steps_before + done))
            points = report._asdict() | {"learning_rate": self._config.rate_at(done - 1)}
            del points["steps_done"]
            for name, value in points.items():
                self._curves.add_scalar(name, value, done)

    def flush(self) -> None:
        if self._curves:
            self._curves.flush()

    def close(self) -> None:
        if self._curves:
            self._curves.close()


def _note_start(run: Run, rank: Rank, step: int) -> None:
    on_gpu = rank.device.type == "cuda"
    record = {
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "step": step,
        "workers": rank.count,
        "threads": torch.get_num_threads(),
        "device": torch.cuda.get_device_name(rank.device) if on_gpu else "cpu",
        "precision": rank.precision(run.config.precision),
        "versions": versions(),
    }
    run.folder.mkdir(exist_ok=True)
    with (run.folder / STARTS).open("a") as starts:
        starts.write(json.dumps(record) + "\n")
