"""What each step trains on: a pure function of the run's seed and the step."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphstore import derive_seed
from pzsl.data.dataset import Dataset
from pzsl.training.config import Config


class Batch(NamedTuple):
    """The global batch of one step, before the ranks share it out."""

    step: int
    rows: np.ndarray
    # The predicates to embed, sorted: the rows' own and the negatives.
    predicates: np.ndarray
    is_negative: np.ndarray


class Batches:
    def __init__(self, dataset: Dataset, config: Config, coarse: int = 0) -> None:
        self._dataset, self._config = dataset, config
        self._rows = rows = dataset.rows("train")
        # An example is a run of rows: one triplet, or all those of an image.
        examples = dataset.image[rows] if config.batch_unit == "images" else rows
        self._starts = np.append(np.unique(examples, return_index=True)[1], len(rows))
        with np.errstate(divide="ignore"):  # All of a predicate's images may have been skipped.
            self._log_counts = np.log(dataset.counts("train")[: dataset.num_seen])
        self._true = dataset.true_of_pairs("train")
        self._true.resize(self._true.shape[0], len(dataset.predicates) + coarse)
        # All that training may embed: the seen predicates, and a hierarchy's coarse labels.
        self.trained = np.r_[: dataset.num_seen, len(dataset.predicates) : self._true.shape[1]]
        self._ends = np.exp(-config.balance * self._log_counts[dataset.predicate[rows]]).cumsum()
        self._order = lru_cache(2)(self._shuffle)

    def __getitem__(self, step: int) -> Batch:
        examples = self._balanced(step) if self._config.balance else self._in_turn(step)
        rows = np.concatenate([self._rows[self._starts[i] : self._starts[i + 1]] for i in examples])
        negatives = self._negatives(step)
        predicates = np.union1d(self._dataset.predicate[rows], negatives)
        return Batch(step, rows, predicates, np.isin(predicates, negatives))

    def negatives_for(self, rows: np.ndarray, batch: Batch) -> np.ndarray:
        """(rows, batch.predicates): the negatives, less whatever is also true of the pair."""
        if self._config.loss == "literal":
            return np.tile(batch.is_negative, (len(rows), 1))
        return batch.is_negative & ~self.true_for(rows, batch).toarray()

    def true_for(self, rows: np.ndarray, batch: Batch) -> sparse.csr_array:
        """(rows, batch.predicates)"""
        return self._true[self._dataset.pair[rows]][:, batch.predicates]

    def _in_turn(self, step: int) -> np.ndarray:
        size = self._config.batch_size
        epochs, places = np.divmod(step * size + np.arange(size), len(self._starts) - 1)
        return np.concatenate(
            [self._order(epoch)[places[epochs == epoch]] for epoch in np.unique(epochs).tolist()]
        )

    def _balanced(self, step: int) -> np.ndarray:
        draws = self._random("pairs", step).random(self._config.batch_size)
        return self._ends.searchsorted(draws * self._ends[-1])

    def _negatives(self, step: int) -> np.ndarray:
        if self._config.loss not in ("unbalanced", "literal"):
            return self.trained
        # The largest Gumbel keys are a draw by frequency without replacement.
        keys = self._log_counts + self._random("negatives", step).gumbel(size=len(self._log_counts))
        return np.argsort(-keys)[: self._config.negatives]

    def _shuffle(self, epoch: int) -> np.ndarray:
        return self._random("epoch", epoch).permutation(len(self._starts) - 1)

    def _random(self, purpose: str, number: int) -> np.random.Generator:
        return np.random.default_rng(derive_seed(self._config.seed, purpose, number))
