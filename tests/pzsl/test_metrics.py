import numpy as np
import pytest

from pzsl.evaluation.metrics import (
    KS,
    blind_baselines,
    rank_labels,
    triplet_hits,
    zero_shot_metrics,
)

SEEN = 14


def metrics(scores, labels):
    seen, unseen = scores[labels < SEEN], scores[labels >= SEEN]
    return zero_shot_metrics(
        rank_labels(seen[:, :SEEN], seen[:, SEEN:], labels[labels < SEEN]),
        rank_labels(unseen[:, SEEN:], unseen[:, :SEEN], labels[labels >= SEEN] - SEEN),
    )


def hits(scores, labels, k):
    return (scores >= scores[np.arange(len(labels)), labels, None]).sum(1) <= k


def per_class(scores, labels, k):
    hit, classes = hits(scores, labels, k), np.unique(labels)
    means = np.array([hit[labels == label].mean() for label in classes])
    return means[classes < SEEN].mean(), means[classes >= SEEN].mean()


@pytest.mark.parametrize("k", KS)
def test_against_plain_ranking_and_a_sweep(k):
    rng = np.random.default_rng(k)
    labels, scores = rng.integers(22, size=150), rng.integers(12, size=(150, 22)).astype(float)
    scores[np.arange(150), labels] += 3
    unseen = labels >= SEEN
    s, u = per_class(scores, labels, k)
    # Whole scores tie often, and every hit flips at a whole constant.
    shifts = [c * (np.arange(22) >= SEEN) for c in np.arange(-20.5, 21)]
    curve = np.array([per_class(scores + shift, labels, k) for shift in shifts])
    expected = {
        "generalized": hits(scores, labels, k)[unseen].mean(),
        "traditional": hits(scores[unseen, SEEN:], labels[unseen] - SEEN, k).mean(),
        "seen": hits(scores, labels, k)[~unseen].mean(),
        "seen_per_class": s,
        "unseen_per_class": u,
        "harmonic": 2 * s * u / (s + u),
        "area": curve[:, 0] @ np.diff(curve[:, 1], prepend=0),
    }
    found = {name: rates[f"hit@{k}"] / 100 for name, rates in metrics(scores, labels).items()}
    assert found == pytest.approx(expected)


def test_equal_scores_win_nothing():
    results = metrics(np.zeros((30, 30)), np.arange(30))
    assert {rates["hit@10"] for rates in results.values()} == {0}


def test_blind_baselines():
    baselines = blind_baselines(np.array([2, 2, 2, 0, 0, 1, 3, 3]), num_seen=16, num_unseen=4)
    assert baselines["uniform"]["generalized"]["hit@5"] == 25
    assert baselines["uniform"]["traditional"]["hit@5"] == 100
    assert baselines["frequency_oracle"]["traditional"]["hit@2"] == 62.5


def test_triplet_hits_equal_a_ranking_of_every_triple():
    rng = np.random.default_rng(0)
    # Whole numbers, so that there are ties.
    scores = [rng.normal(0, 9, (300, count)).round() for count in (25, 30, 25)]
    labels = [np.argsort(-each)[np.arange(300), rng.integers(3, size=300)] for each in scores]
    totals = scores[0][:, :, None, None] + scores[1][:, None, :, None] + scores[2][:, None, None]
    true = totals[np.arange(300), *labels]
    places = (totals.reshape(300, -1) >= true[:, None]).sum(axis=1)
    hits = triplet_hits(scores, labels)
    assert np.array_equal(hits, places[:, None] <= KS) and 0 < hits[:, -1].mean() < 1


def test_nan_is_no_hit():
    scores, labels = np.full((1, 30), np.nan), np.array([0])
    assert not rank_labels(scores, scores, labels).within_group.any()
    assert not triplet_hits([scores] * 3, [labels] * 3).any()
