"""Where a model ranks the true predicate of each test pair."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from pzsl.evaluation.metrics import Ranking, rank_labels
from pzsl.model.trained import TrainedModel
from pzsl.training.inputs import Inputs

_PAIRS_AT_ONCE = 1024


class Rankings:
    def __init__(self, model: TrainedModel, inputs: Inputs) -> None:
        self.model, self.inputs, self.dataset = model, inputs, inputs.dataset
        test = self.dataset.rows("test")
        is_seen = self.dataset.predicate[test] < self.dataset.num_seen
        self.seen_rows, self.unseen_rows = test[is_seen], test[~is_seen]

    @cached_property
    def seen(self) -> Ranking:
        return in_parts(self.rank_seen, self.seen_rows)

    @cached_property
    def unseen(self) -> Ranking:
        return in_parts(self._rank_unseen, self.unseen_rows)

    @cached_property
    def validation(self) -> Ranking:
        return in_parts(self.rank_seen, self.dataset.rows("validation"))

    def scores(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        predicates, entities = self.model.scores(self.inputs.pairs(rows), self.inputs.names(rows))
        return predicates[:, : len(self.dataset.predicates)].numpy(), entities.numpy()

    def rank_seen(self, rows: np.ndarray) -> Ranking:
        seen, unseen = np.hsplit(self.scores(rows)[0], [self.dataset.num_seen])
        return rank_labels(seen, unseen, self.dataset.predicate[rows])

    def _rank_unseen(self, rows: np.ndarray) -> Ranking:
        seen, unseen = np.hsplit(self.scores(rows)[0], [self.dataset.num_seen])
        return rank_labels(unseen, seen, self.dataset.predicate[rows] - self.dataset.num_seen)


def in_parts(rank: Callable[[np.ndarray], Ranking], rows: np.ndarray) -> Ranking:
    return Ranking(*map(np.concatenate, zip(*map(rank, parts(rows)), strict=True)))


def parts(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, 1 + len(rows) // _PAIRS_AT_ONCE)
