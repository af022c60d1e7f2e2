"""`pzsl eval`: score a run's checkpoint on its held-out images."""

from typing import Any

import numpy as np

from graphstore import InputError
from pzsl.evaluation.captions import caption_scores
from pzsl.evaluation.metrics import (
    Ranking,
    blind_baselines,
    hit_rates,
    rank_labels,
    triplet_hits,
    zero_shot_metrics,
)
from pzsl.evaluation.rankings import Rankings, in_parts, parts
from pzsl.evaluation.specific import specific_scores
from pzsl.training.export import latest_model
from pzsl.training.inputs import Inputs
from pzsl.training.run import Run


def evaluate(run: Run) -> dict[str, Any]:
    return Evaluation(run).results()


class Evaluation(Rankings):
    def __init__(self, run: Run) -> None:
        self.run, inputs = run, Inputs(run)
        super().__init__(latest_model(inputs), inputs)
        if not len(self.unseen_rows):
            raise InputError(f"{run.data}: no image with an unseen predicate could be read")

    def results(self) -> dict[str, Any]:
        dataset, run, num_seen = self.dataset, self.run, self.dataset.num_seen
        results: dict[str, Any] = zero_shot_metrics(self.seen, self.unseen)
        results["validation"] = hit_rates(self.validation.overall)
        if run.has_pixels:  # Entity names as inputs would give the entity away.
            entities = in_parts(self._rank_entities, dataset.rows("test"))
            results["entities"] = hit_rates(entities.overall)
            whole = self.unseen_rows[(dataset.entity[self.unseen_rows] >= 0).all(axis=1)]
            for setting, first in ("generalized", 0), ("traditional", num_seen):
                hits = [self._triplet_hits(rows, first) for rows in parts(whole)]
                results[f"triplets_{setting}"] = hit_rates(np.concatenate(hits))
        if run.hierarchy:
            results["specific"] = specific_scores(self.model, self.inputs)
        if self.model.vocabulary:
            results["captions"] = caption_scores(self.model, self.inputs)
        counts = num_seen, len(dataset.predicates) - num_seen
        entity_classes = len(dataset.entities) if run.has_pixels else 0
        return results | {
            "baselines": blind_baselines(self.unseen.labels, *counts, entity_classes),
            "calibration": self.model.unseen_bias.offset if run.pretend_unseen else None,
            "inputs": self.model.inputs,
            "steps": {"done": self.model.steps, "planned": run.config.steps},
            "predicates": dict(zip(("seen", "unseen"), counts, strict=True)),
            "test_pairs": {"seen": len(self.seen_rows), "unseen": len(self.unseen_rows)},
        }

    def _rank_entities(self, rows: np.ndarray) -> Ranking:
        labels = self.dataset.entity[rows]
        scores = self.scores(rows)[1][labels >= 0]
        return rank_labels(scores, scores[:, :0], labels[labels >= 0])

    def _triplet_hits(self, rows: np.ndarray, first_predicate: int) -> np.ndarray:
        (predicates, entities), dataset = self.scores(rows), self.dataset
        scores = entities[:, 0], predicates[:, first_predicate:], entities[:, 1]
        subject, object_ = dataset.entity[rows].T
        return triplet_hits(scores, (subject, dataset.predicate[rows] - first_predicate, object_))
