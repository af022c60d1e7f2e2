"""`pzsl train` with two one-thread workers, against the same command with one."""

import statistics
import tempfile
from pathlib import Path

from measure import run_pzsl
from sampling.report import table
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from pzsl.training.run import CURVES

# Each row's preset, its other settings and its steps.
CASES = {
    "`paper-short`": ("paper-short", "", 1500),
    "`paper`": ("paper", "", 300),
    "`paper-short`, `fanout = 25`": ("paper-short", "fanout = 25", 300),
    '`paper-short`, `loss = "softmax"`': ("paper-short", 'loss = "softmax"', 300),
}


def timed(run, preset, settings, steps, workers):
    """(the mean seconds of a step after the first ten, those of the whole command)."""
    with tempfile.TemporaryDirectory(dir=run.folder.parent) as folder:
        config, out = Path(folder) / "settings.toml", Path(folder) / "run"
        config.write_text(settings)
        options = {"graph": run.graph, "data": run.data, "out": out, "preset": preset}
        options |= {"config": config, "steps": steps, "workers": workers, "threads": 1, "gpus": 0}
        arguments = (f"--{name}={value}" for name, value in options.items())
        seconds, _ = run_pzsl("train", *arguments)
        points = EventAccumulator(str(out / CURVES)).Reload().Scalars("seconds_a_step")
    return statistics.mean(point.value for point in points[1:]), seconds


def compare(runs):
    rows = []
    for name, case in CASES.items():
        (alone, alone_whole), (pair, pair_whole) = (timed(runs[case[0]], *case, n) for n in (1, 2))
        steps = f"{1000 * alone:.1f}", f"{1000 * pair:.1f}", f"**{alone / pair:.2f}x**"
        rows.append([name, *steps, f"{case[2]:,}", f"{alone_whole:.0f}", f"{pair_whole:.0f}"])
    header = "settings", "one worker, ms a step", "two", "ratio"
    return table([*header, "steps", "one worker, s in all", "two"], rows)
