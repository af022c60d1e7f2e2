"""The look that all charts share, and the long tail of a dataset."""

import numpy as np
from matplotlib.figure import Figure

from pzsl.data.dataset import SPLITS, Dataset

# The colours of the paper's Fig. 5.
SEEN, UNSEEN = "#2e8b57", "#1f5fd0"
_NAMED = 5


def new_figure(panels: int = 1, height: float = 3.4) -> Figure:
    figure = Figure((min(10, 7 * panels), height), dpi=120, layout="constrained")
    for number in range(panels):
        figure.add_subplot(1, panels, number + 1).spines[["top", "right"]].set_visible(False)
    return figure


def long_tail(dataset: Dataset) -> Figure:
    counts = sum(map(dataset.counts, SPLITS), np.zeros(len(dataset.predicates), int))
    order = np.argsort(-counts, kind="stable")
    ranks, is_seen = np.arange(1, len(order) + 1), order < dataset.num_seen
    figure = new_figure()
    (axes,) = figure.axes
    for name, colour, mask in ("seen", SEEN, is_seen), ("unseen", UNSEEN, ~is_seen):
        axes.scatter(ranks[mask], counts[order][mask], 10, colour, label=f"{mask.sum():,} {name}")
    commonest = (f"{dataset.predicates[i][:40]}: {counts[i]:,}" for i in order[:_NAMED])
    axes.text(
        0.3,
        0.97,
        "\n".join(commonest),
        va="top",
        size=8,
        parse_math=False,
        transform=axes.transAxes,
    )
    share = counts[order[:_NAMED]].sum() / counts.sum()
    axes.set(xlabel="Predicates, commonest first", ylabel="Triplets", yscale="log")
    axes.set_title(f"The {_NAMED} commonest predicates make {share:.0%} of the triplets")
    axes.legend(frameon=False)
    return figure
