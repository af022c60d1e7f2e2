"""How far one method leads the others, split by split."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from scipy import stats

from pzsl.tables import Table

_COLUMNS = ("area", 5), ("traditional", 1), ("harmonic", 5)

# The results of `pzsl eval`, by split.
Splits = Mapping[str, Mapping[str, Any]]


def paired_table(default: Splits, others: Mapping[str, Splits]) -> Table:
    title = (
        "The default against each: the ratio of the means, and the lead in points with its "
        "paired 95% interval."
    )
    rows = [
        [name, *(_lead(_pairs(default, other, metric, f"hit@{k}")) for metric, k in _COLUMNS)]
        for name, other in others.items()
    ]
    return Table(title, ["", *(f"{metric} @{k}" for metric, k in _COLUMNS)], rows)


def paired_interval(pairs: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """Student's, for the mean of the first less the second."""
    leads = [ours - theirs for ours, theirs in pairs]
    reach = stats.t.ppf(0.975, len(leads) - 1) * statistics.stdev(leads) / len(leads) ** 0.5
    return statistics.mean(leads) - reach, statistics.mean(leads) + reach


def _pairs(ours: Splits, theirs: Splits, metric: str, key: str) -> list[tuple[float, float]]:
    pairs = (
        (ours[split].get(metric, {}).get(key), theirs[split].get(metric, {}).get(key))
        for split in sorted(ours.keys() & theirs.keys())
    )
    return [pair for pair in pairs if None not in pair]


def _lead(pairs: list[tuple[float, float]]) -> str:
    if not pairs:
        return ""
    ours, theirs = map(statistics.mean, zip(*pairs, strict=True))
    ratio = f"{ours / theirs:.2f}x, " if theirs else ""
    interval = " ({:+.1f} to {:+.1f})".format(*paired_interval(pairs)) if pairs[1:] else ""
    return f"{ratio}{ours - theirs:+.1f}{interval}"
