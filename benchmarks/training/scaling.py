"""`pzsl train` with two one-thread workers, against the same command with one."""

import statistics
import subprocess
import sys
import tempfile
import time

from sampling.report import table
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from pzsl.training.run import CURVES

STEPS = {"paper-short": 1500, "paper": 400}


def timed(run, preset, workers):
    """(the mean seconds of a step after the first ten, those of the whole command)."""
    with tempfile.TemporaryDirectory(dir=run.folder.parent) as out:
        options = {"graph": run.graph, "data": run.data, "out": out, "preset": preset}
        options |= {"steps": STEPS[preset], "workers": workers, "threads": 1, "gpus": 0}
        command = [
            sys.executable,
            "-m",
            "pzsl",
            "train",
            *(f"--{k}={v}" for k, v in options.items()),
        ]
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=sys.stderr)
        seconds = time.perf_counter() - start
        points = EventAccumulator(f"{out}/{CURVES}").Reload().Scalars("seconds_a_step")
    return statistics.mean(point.value for point in points[1:]), seconds


def compare(runs):
    rows = []
    for preset, run in runs.items():
        (alone, alone_whole), (pair, pair_whole) = (timed(run, preset, count) for count in (1, 2))
        steps = f"{1000 * alone:.1f}", f"{1000 * pair:.1f}", f"**{alone / pair:.2f}x**"
        wholes = f"{alone_whole:.0f}", f"{pair_whole:.0f}", f"{alone_whole / pair_whole:.2f}x"
        rows.append([f"`{preset}`", *steps, f"{STEPS[preset]:,}", *wholes])
    header = "preset", "one worker, ms a step", "two", "ratio"
    return table([*header, "steps", "one worker, s in all", "two", "ratio"], rows)
