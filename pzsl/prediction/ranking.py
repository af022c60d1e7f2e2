"""From the features of an image's boxes to its best triplets."""

import math
from collections.abc import Mapping

import numpy as np
import torch

from pzsl.model.trained import TrainedModel
from pzsl.model.visual import PairInputs
from pzsl.prediction.results import Entity, Kind, Relation, Scene

_PAIRS_AT_ONCE = 1024


def rank(
    model: TrainedModel,
    scene: Scene,
    features: np.ndarray,
    rows: np.ndarray,
    columns: Mapping[int, tuple[str, Kind]],
    top: int,
) -> tuple[list[Entity], list[Relation]]:
    """`rows` are each pair's in `features`, and `columns` the predicates to choose among."""
    pairs, labels = scene.pairs, list(columns.values())
    predicates, subjects = _log_probabilities(model, features, rows, scene.boxes[pairs], [*columns])
    is_own, entities = pairs[:, 0] == pairs[:, 1], []
    for number, (box, name, confidence, own) in enumerate(
        zip(*scene, subjects[is_own], strict=True)
    ):
        if not name:
            name, confidence = model.entities[own.argmax()], math.exp(own.max())
        entities.append(Entity(number, name, tuple(box.tolist()), float(confidence)))

    pairs, predicates, triplets = pairs[~is_own], predicates[~is_own], []
    scores = predicates + np.log([each.confidence for each in entities])[pairs].sum(1)[:, None]
    best = torch.from_numpy(scores).ravel().topk(min(top, scores.size)).indices.tolist()
    for place in sorted(best, key=lambda place: (-scores.flat[place], place)):
        pair, column = divmod(place, len(labels))
        (first, second), (name, kind) = pairs[pair], labels[column]
        figures = math.exp(predicates[pair, column]), float(scores[pair, column])
        triplets.append(Relation(entities[first], name, entities[second], kind, *figures))
    return entities, triplets


def _log_probabilities(
    model: TrainedModel,
    features: np.ndarray,
    rows: np.ndarray,
    boxes: np.ndarray,
    chosen: list[int],
) -> tuple[np.ndarray, np.ndarray]:
    """Of each pair's `chosen` predicates, and of its subject's entity classes."""
    predicates, subjects = [], []
    for start in range(0, len(rows), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        geometry = boxes[part] if model.uses_geometry else None
        scores, regions = model.scores(PairInputs.of(features[rows[part]], geometry))
        predicates.append(scores[:, chosen].log_softmax(1))
        subjects.append(regions[:, 0].log_softmax(1))
    return torch.cat(predicates).numpy(), torch.cat(subjects).numpy()
