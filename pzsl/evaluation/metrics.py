"""Every figure, from how far each true label's score clears its rivals'.

A tie is never a hit, nor is NaN. Percentages are None where there is nothing to count.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

KS = (1, 2, 5, 10, 20)

HitRates = dict[str, float | None]


class Ranking(NamedTuple):
    """Arrays are (pairs, len(KS)). A pair's own group is the seen or the unseen predicates."""

    labels: np.ndarray
    # Whether the label is in the top k of its own group.
    within_group: np.ndarray
    # How far the other group's scores may rise before the label leaves the overall top k.
    margin: np.ndarray

    @property
    def overall(self) -> np.ndarray:
        return self.margin > 0

    @property
    def class_weights(self) -> np.ndarray:
        """Weights that sum to one, and under which every class counts alike."""
        counts = np.bincount(self.labels)
        return 1 / (counts[self.labels] * np.count_nonzero(counts))


def rank_labels(own: np.ndarray, other: np.ndarray, labels: np.ndarray) -> Ranking:
    """`own` scores the group that `labels` index, and `other` the remaining classes."""
    true = np.take_along_axis(own, labels[:, None], axis=1).astype(np.float64)
    places_left = np.array(KS) - (~(own < true)).sum(axis=1, keepdims=True)
    padding = np.full((len(other), max(KS)), -np.inf)
    best_first = np.concatenate([_best(other, max(KS)), padding], axis=1)
    margin = true - np.take_along_axis(best_first, places_left.clip(0), axis=1)
    return Ranking(labels, places_left >= 0, np.where(places_left >= 0, margin, -np.inf))


def triplet_hits(scores: Sequence[np.ndarray], labels: Sequence[np.ndarray]) -> np.ndarray:
    """(pairs, len(KS)): is the true subject, predicate and object among the k best of all triples?

    A triple scores the sum of three log-probabilities, whose normalisers are the same for all of a
    pair's triples. Only the best few of each part can be in one of the best triples.
    """
    leads = np.zeros((len(labels[0]), 1))
    for part, true in zip(scores, labels, strict=True):
        lead = part - np.take_along_axis(part, true[:, None], axis=1).astype(np.float64)
        sums = leads[:, :, None] + _best(lead, max(KS) + 1)[:, None]
        leads = _best(sums.reshape(len(sums), sums.shape[1] * sums.shape[2]), max(KS) + 1)
    return (~(leads < 0)).sum(axis=1, keepdims=True) <= np.array(KS)


def _best(scores: np.ndarray, count: int) -> np.ndarray:
    return -np.sort(-scores, axis=1)[:, :count]


def hit_rates(hits: np.ndarray, weights: np.ndarray | None = None) -> HitRates:
    return by_k(np.average(hits, axis=0, weights=weights) if len(hits) else None)


def by_k(shares: np.ndarray | list[float] | None) -> HitRates:
    return {
        f"hit@{k}": None if shares is None else 100 * float(shares[i]) for i, k in enumerate(KS)
    }


def zero_shot_metrics(seen: Ranking, unseen: Ranking) -> dict[str, HitRates]:
    harmonic = area = None
    if len(seen.labels):
        s, u = (ranking.class_weights @ ranking.overall for ranking in (seen, unseen))
        harmonic = 2 * s * u / np.where(s + u > 0, s + u, 1)
        area = [np.trapezoid(*trade_off(seen, unseen, column)) for column in range(len(KS))]
    return {
        "generalized": hit_rates(unseen.overall),
        "traditional": hit_rates(unseen.within_group),
        "seen": hit_rates(seen.overall),
        "unseen_per_class": hit_rates(unseen.overall, unseen.class_weights),
        "seen_per_class": hit_rates(seen.overall, seen.class_weights),
        "harmonic": by_k(harmonic),
        "area": by_k(area),
    }


def trade_off(seen: Ranking, unseen: Ranking, column: int) -> np.ndarray:
    """(2, points): the corners of per-class S against U, as a constant c is added to unseen scores.

    An unseen pair becomes a hit once c passes minus its margin. By then, seen pairs with no more
    margin than that are no longer hits.
    """
    order = np.argsort(seen.margin[:, column])
    weight_from = np.append(np.cumsum(seen.class_weights[order][::-1])[::-1], 0)
    turns = np.argsort(-unseen.margin[:, column])
    turns = turns[unseen.within_group[turns, column]]
    s = weight_from[seen.margin[order, column].searchsorted(-unseen.margin[turns, column], "right")]
    u = np.append(0, np.cumsum(unseen.class_weights[turns]))
    return np.stack([s.repeat(2), u.repeat(2)[1:-1]])


def best_offset(seen: Ranking, unseen: Ranking, predicates: int) -> float:
    """The constant to add to unseen scores for the best harmonic mean at Hit@5.

    Hits count softly, since a few rare classes would otherwise decide it.
    """
    column = _calibrated_column(predicates)
    rising, falling = unseen.margin[:, column], seen.margin[:, column]
    turns = np.append(-rising, falling)
    if not (np.isfinite(rising).any() and np.isfinite(falling).any()):
        return 0.0
    turns = turns[np.isfinite(turns)]
    offsets, softness = np.linspace(turns.min(), turns.max(), 401), turns.std() / 10 or 1.0
    seen_weights, unseen_weights = seen.class_weights, unseen.class_weights
    s = np.array([seen_weights @ expit((falling - each) / softness) for each in offsets])
    u = np.array([unseen_weights @ expit((rising + each) / softness) for each in offsets])
    return float(offsets[np.argmax(s * u / (s + u))])


def affordable_offset(seen: Ranking, predicates: int) -> float:
    """How far unseen scores can rise before they take a fifth of the seen hits."""
    column = _calibrated_column(predicates)
    margins = seen.margin[seen.within_group[:, column], column]
    return float(np.quantile(margins, 0.2, method="lower")) if len(margins) else np.inf


def _calibrated_column(predicates: int) -> int:
    """Among few predicates nearly anything is in the top five, so a smaller k decides."""
    return KS.index(5 if predicates >= 50 else 2 if predicates >= 20 else 1)


def blind_baselines(
    unseen_labels: np.ndarray, num_seen: int, num_unseen: int, num_entities: int = 0
) -> dict[str, dict[str, HitRates]]:
    """What is reached without a look at the pair. The oracle knows the test frequencies."""
    classes = dict.fromkeys(["generalized", "seen", "harmonic"], num_seen + num_unseen)
    classes["traditional"] = num_unseen
    if num_entities:
        for setting in "generalized", "traditional":
            classes[f"triplets_{setting}"] = classes[setting] * num_entities**2
        classes["entities"] = num_entities
    commonest_first = np.sort(np.bincount(unseen_labels))[::-1] / len(unseen_labels)
    return {
        "uniform": {name: by_k([min(1, k / count) for k in KS]) for name, count in classes.items()},
        "frequency_oracle": {"traditional": by_k([commonest_first[:k].sum() for k in KS])},
    }
