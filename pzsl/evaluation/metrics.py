"""Every figure, from how far each true label's score clears its rivals'.

A tie is never a hit. Percentages are None where there is nothing to count.
"""

from typing import NamedTuple

import numpy as np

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
    places_left = np.array(KS) - (own >= true).sum(axis=1, keepdims=True)
    padding = np.full((len(other), max(KS)), -np.inf)
    best_first = np.concatenate([-np.sort(-other, axis=1)[:, : max(KS)], padding], axis=1)
    margin = true - np.take_along_axis(best_first, places_left.clip(0), axis=1)
    return Ranking(labels, places_left >= 0, np.where(places_left >= 0, margin, -np.inf))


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
        area = [_area(seen, unseen, column) for column in range(len(KS))]
    return {
        "generalized": hit_rates(unseen.overall),
        "traditional": hit_rates(unseen.within_group),
        "seen": hit_rates(seen.overall),
        "unseen_per_class": hit_rates(unseen.overall, unseen.class_weights),
        "seen_per_class": hit_rates(seen.overall, seen.class_weights),
        "harmonic": by_k(harmonic),
        "area": by_k(area),
    }


def _area(seen: Ranking, unseen: Ranking, column: int) -> float:
    """The exact area under per-class S against U, as a constant c is added to unseen scores.

    An unseen pair becomes a hit once c passes minus its margin, and there adds its weight times
    that of the seen pairs that are still hits.
    """
    order = np.argsort(seen.margin[:, column])
    weight_from = np.append(np.cumsum(seen.class_weights[order][::-1])[::-1], 0)
    first_hit = np.searchsorted(seen.margin[order, column], -unseen.margin[:, column], "right")
    return float(unseen.class_weights @ weight_from[first_hit])


def blind_baselines(
    unseen_labels: np.ndarray, num_seen: int, num_unseen: int
) -> dict[str, dict[str, HitRates]]:
    """What is reached without a look at the pair. The oracle knows the test frequencies."""
    anywhere = by_k([min(1, k / (num_seen + num_unseen)) for k in KS])
    commonest_first = np.sort(np.bincount(unseen_labels))[::-1] / len(unseen_labels)
    return {
        "uniform": {
            "generalized": anywhere,
            "traditional": by_k([min(1, k / num_unseen) for k in KS]),
            "seen": anywhere,
            "harmonic": anywhere,
        },
        "frequency_oracle": {"traditional": by_k([commonest_first[:k].sum() for k in KS])},
    }
