"""Progress reports. They go to stderr, so that stdout holds results alone."""

import sys

from tqdm import tqdm


def progress(description: str, total: int | None, unit: str, done: int = 0) -> tqdm:
    """A bar that stays hidden for quick work, and redraws seldom when stderr is a log."""
    interval = 0.2 if sys.stderr.isatty() else 10
    return tqdm(
        desc=description,
        total=total,
        initial=done,
        unit=f" {unit}",
        unit_scale=total is None or total > 100_000,
        delay=max(1, interval),
        mininterval=interval,
        maxinterval=30,
    )


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
