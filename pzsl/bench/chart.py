"""Charts of benchmark results."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from graphstore import InputError

_FORMATS = (".png", ".svg", ".pdf")


def check_destination(file: Path) -> None:
    if file.suffix.lower() not in _FORMATS:
        raise InputError(f"{file}: a chart must end in {', '.join(_FORMATS)}")
    if not file.parent.is_dir():
        raise InputError(f"{file.parent}: no such folder")


def draw_sampler(report: dict[str, Any], file: Path) -> None:
    series: dict[str, dict[str, dict[str, Any]]] = {}
    for row in report["rows"]:
        case = f"{row['batch_size']:,} seeds, {row['fanouts']}"
        series.setdefault(row["sampler"], {})[case] = row
    cases = list(next(iter(series.values())))
    figure = Figure((12, 1.8 + 0.25 * len(cases) * (len(series) + 1)), layout="constrained")
    panels = [
        ("million edges a second", "edges_per_second", 1e-6),
        ("p50 latency, ms", "p50_ms", 1),
        ("p99 latency, ms", "p99_ms", 1),
        ("memory, MB", "memory_bytes", 1e-6),
    ]
    for axes, (title, key, scale) in zip(figure.subplots(1, 4, sharey=True), panels, strict=True):
        values = {name: [own[case][key] * scale for case in cases] for name, own in series.items()}
        grouped_bars(axes, cases, values, title)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.suptitle(f"{report['store']}, {report['num_edges']:,} edges", parse_math=False)
    figure.savefig(file, dpi=120)


def grouped_bars(
    axes: Axes, cases: Sequence[str], series: Mapping[str, Sequence[float]], title: str
) -> None:
    height, places = 0.8 / len(series), np.arange(len(cases))
    for number, (name, values) in enumerate(series.items()):
        bars = axes.barh(places - 0.4 + height * (number + 0.5), values, height, label=name)
        labels = [f"{value:,.0f}" if value >= 10 else f"{value:.2g}" for value in values]
        axes.bar_label(bars, labels, padding=2, fontsize=8)
    axes.set_yticks(places, cases, parse_math=False)
    axes.set(ylim=(len(cases) - 0.5, -0.5), xlabel=title)
    axes.margins(x=0.15)
    axes.spines[["top", "right"]].set_visible(False)
