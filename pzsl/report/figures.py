"""The report's charts."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from pzsl.charts import SEEN, UNSEEN, new_figure
from pzsl.evaluation.evaluate import Evaluation
from pzsl.evaluation.metrics import KS, Ranking, trade_off
from pzsl.training.run import CURVES

_K = 5
_COLUMN = KS.index(_K)
_COUNT_BANDS = (1, 10, 100, 1000, 10_000, np.inf)
_MOST_POINTS, _MOST_NAMES = 1500, 70


def curves(evaluation: Evaluation) -> Figure:
    figure = new_figure(2)
    loss, balance = figure.axes
    if (folder := evaluation.run.folder / CURVES).exists():
        events = EventAccumulator(str(folder), {"scalars": 0}).Reload()
        points = events.Scalars("loss") if "loss" in events.Tags()["scalars"] else []
        loss.plot([p.step for p in points], [p.value for p in points], ".-", ms=2, color="#444")
    loss.set(title="Training loss", xlabel="Step")
    if len(evaluation.seen.labels):
        seen, unseen = 100 * trade_off(evaluation.seen, evaluation.unseen, _COLUMN)
        balance.fill_between(unseen, seen, color=UNSEEN, alpha=0.15)
        balance.plot(unseen, seen, color=UNSEEN)
        offset = evaluation.model.unseen_bias.offset
        marks = {"as trained": -offset} | ({"calibrated": 0} if offset else {})
        for name, raised in marks.items():
            sides = (evaluation.unseen, -raised), (evaluation.seen, raised)
            x, y = (
                100 * each.class_weights @ (each.margin[:, _COLUMN] > least)
                for each, least in sides
            )
            balance.plot(x, y, "o", color="k", clip_on=False)
            balance.annotate(name, (x, y), (6, -12), textcoords="offset points")
    balance.set(title="As unseen scores are raised", xlim=(0, None), ylim=(0, None))
    balance.set(xlabel=f"Unseen Hit@{_K} per class, %", ylabel=f"Seen Hit@{_K} per class, %")
    return figure


def accuracy_by_frequency(evaluation: Evaluation) -> Figure:
    dataset, seen, unseen = evaluation.dataset, evaluation.seen, evaluation.unseen
    counts, bars = dataset.counts("train")[seen.labels], [("0\n(unseen)", unseen, UNSEEN)]
    for low, high in pairwise(_COUNT_BANDS):
        if (rows := (low <= counts) & (counts < high)).any():
            band = f"{low:,}\nto {high - 1:,}" if np.isfinite(high) else f"{low:,}\nor more"
            bars.append((band, Ranking(*(column[rows] for column in seen)), SEEN))
    figure = new_figure()
    (axes,) = figure.axes
    for band, ranking, colour in bars:
        label = f"{band}\n{len(np.unique(ranking.labels))} tested"
        accuracy = 100 * ranking.class_weights @ ranking.overall[:, _COLUMN]
        axes.bar_label(axes.bar(label, accuracy, color=colour), fmt="%.1f")
    chance = 100 * min(1, _K / len(dataset.predicates))
    axes.axhline(chance, color="k", ls=":", label="uniform guessing")
    axes.set(xlabel="Predicates, by their training triplets", ylabel=f"Hit@{_K} per class, %")
    axes.legend(frameon=False, loc="upper left")
    return figure


def embeddings(evaluation: Evaluation) -> Figure:
    """The paper's Fig. 5. Both sides name the same predicates first."""
    dataset, inputs = evaluation.dataset, evaluation.inputs
    is_unseen = np.arange(len(dataset.predicates)) >= dataset.num_seen
    counts = dataset.counts("train") + dataset.counts("test")
    shown = np.lexsort((-counts, ~is_unseen))[:_MOST_POINTS]
    sides = {
        "First embeddings": inputs.predicates.chosen(shown).own_vectors(inputs.vectors),
        "After the GCN": evaluation.model.rows.embeddings.cpu().numpy()[shown],
    }
    figure, colours = new_figure(2, height=6), np.where(is_unseen[shown], UNSEEN, SEEN)
    names = [dataset.predicates[each][:24] for each in shown]
    # An unseen one and a seen one in turn, so that neither crowds the other out.
    turns = np.argsort(np.arange(len(shown)) - ~is_unseen[shown] * is_unseen.sum(), kind="stable")
    for axes, (title, vectors) in zip(figure.axes, sides.items(), strict=True):
        points = _flattened(vectors)
        axes.scatter(points[:, 0], points[:, 1], 8, colours, alpha=0.6)
        axes.set(title=title, xlim=(-0.1, 1.1), ylim=(-0.03, 1.05))
        axes.set_axis_off()
        _name_points(axes, ((points[i], names[i], colours[i]) for i in turns))
    return figure


def _flattened(vectors: np.ndarray) -> np.ndarray:
    """By t-SNE on directions, into the unit square."""
    directions = normalize(vectors - vectors.mean(axis=0))
    perplexity = min(20, max(1, (len(vectors) - 1) / 3))
    points = TSNE(perplexity=perplexity, init="random", random_state=0).fit_transform(directions)
    return (points - points.min(axis=0)) / np.ptp(points, axis=0).clip(1e-9)


def _name_points(axes: Axes, points: Iterable[tuple[np.ndarray, str, str]]) -> None:
    """Those whose names would cover no earlier name."""
    taken: list[tuple[float, float, float]] = []
    for (x, y), name, colour in points:
        reach = 0.007 * len(name)
        is_free = all(abs(x - a) > reach + r or abs(y - b) > 0.025 for a, b, r in taken)
        if is_free and len(taken) < _MOST_NAMES:
            taken.append((x, y, reach))
            axes.text(x, y + 0.008, name, color=colour, size=7, ha="center", parse_math=False)
