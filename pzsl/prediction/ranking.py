"""From the features of an image's boxes to its best triplets."""

import math
from collections.abc import Mapping

import numpy as np
import torch

from pzsl.data.triplet import clean_name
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
) -> tuple[list[Entity], list[Relation], dict[Relation, dict[str, float]]]:
    """`rows` are each pair's in `features`, and `columns` the predicates to choose among."""
    pairs, labels = scene.pairs, list(columns.values())
    predicates, subjects = _log_probabilities(model, features, rows, scene, [*columns])
    is_own, entities = pairs[:, 0] == pairs[:, 1], []
    for number, (box, name, confidence, own) in enumerate(
        zip(*scene, subjects[is_own], strict=True)
    ):
        if not name:
            name, confidence = model.entities[own.argmax()], math.exp(own.max())
        entities.append(Entity(number, name, tuple(box.tolist()), float(confidence)))

    pairs, rows, predicates = pairs[~is_own], rows[~is_own], predicates[~is_own]
    scores = predicates + np.log([each.confidence for each in entities])[pairs].sum(1)[:, None]
    best = torch.from_numpy(scores).ravel().topk(min(top, scores.size)).indices.tolist()
    triplets, places, zero_shot = [], list(columns), {}
    for place in sorted(best, key=lambda place: (-scores.flat[place], place)):
        pair, column = divmod(place, len(labels))
        (first, second), (name, kind) = pairs[pair], labels[column]
        figures = math.exp(predicates[pair, column]), float(scores[pair, column])
        triplets.append(Relation(entities[first], name, entities[second], kind, *figures))
        if kind != "seen":
            zero_shot[triplets[-1]] = pair, places[column]
    reasons = []
    for part in _parts(len(zero_shot)):
        chosen, answers = zip(*list(zero_shot.values())[part], strict=True)
        inputs = _inputs(model, features[rows[[*chosen]]], scene.boxes[pairs[[*chosen]]])
        reasons += model.reasons(inputs, answers)
    return entities, triplets, dict(zip(zero_shot, reasons, strict=True))


def _parts(count: int) -> list[slice]:
    return [slice(start, start + _PAIRS_AT_ONCE) for start in range(0, count, _PAIRS_AT_ONCE)]


def _inputs(model: TrainedModel, features: np.ndarray, boxes: np.ndarray) -> PairInputs:
    return PairInputs.of(features, boxes if model.uses_geometry else None)


def _log_probabilities(
    model: TrainedModel,
    features: np.ndarray,
    rows: np.ndarray,
    scene: Scene,
    chosen: list[int],
) -> tuple[np.ndarray, np.ndarray]:
    """Of each pair's `chosen` predicates, and of its subject's entity classes."""
    predicates, subjects, pairs = [], [], scene.pairs
    cleaned = list(map(clean_name, scene.names))
    for part in _parts(len(rows)):
        names = ((cleaned[first], cleaned[second]) for first, second in pairs[part])
        inputs = _inputs(model, features[rows[part]], scene.boxes[pairs[part]])
        scores, regions = model.scores(inputs, names)
        predicates.append(scores[:, chosen].log_softmax(1))
        subjects.append(regions[:, 0].log_softmax(1))
    return torch.cat(predicates).numpy(), torch.cat(subjects).numpy()
