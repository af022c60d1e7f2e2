"""From the features of an image's boxes to its best triplets."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from pzsl.data.triplet import clean_name
from pzsl.hex.outputs import Outputs
from pzsl.model.trained import TrainedModel
from pzsl.model.visual import PairInputs
from pzsl.prediction.results import Entity, Kind, Relation, Scene

_PAIRS_AT_ONCE = 1024


class Question(NamedTuple):
    # The predicates to choose among, by their places in the model.
    columns: Mapping[int, tuple[str, Kind]]
    top: int
    outputs: Outputs | None
    specific: float | None
    describe: bool

    def log_probabilities(self, scores: torch.Tensor) -> np.ndarray:
        """Of the `columns`. What is no answer has minus infinity."""
        if not self.outputs:
            return scores[:, [*self.columns]].log_softmax(1).numpy()
        chances = self.outputs.probabilities(scores)
        logs = np.log(chances)
        if self.specific:
            logs[~self.outputs.graph.most_specific(chances >= self.specific)] = -np.inf
        return logs[:, [*self.columns]]


class Answers(NamedTuple):
    entities: list[Entity]
    triplets: list[Relation]
    reasons: dict[Relation, dict[str, float]]
    descriptions: dict[tuple[Entity, Entity], str]


def rank(
    model: TrainedModel, scene: Scene, features: np.ndarray, rows: np.ndarray, question: Question
) -> Answers:
    """`rows` are each pair's in `features`."""
    pairs, labels = scene.pairs, list(question.columns.values())
    predicates, subjects = _log_probabilities(model, features, rows, scene, question)
    is_own, entities = pairs[:, 0] == pairs[:, 1], []
    for number, (box, name, confidence, own) in enumerate(
        zip(*scene, subjects[is_own], strict=True)
    ):
        if not name:
            name, confidence = model.entities[own.argmax()], math.exp(own.max())
        entities.append(Entity(number, name, tuple(box.tolist()), float(confidence)))

    pairs, rows, predicates = pairs[~is_own], rows[~is_own], predicates[~is_own]
    scores = predicates + np.log([each.confidence for each in entities])[pairs].sum(1)[:, None]
    count = min(question.top, int((scores != -np.inf).sum()))
    best = torch.from_numpy(scores).ravel().topk(count).indices.tolist()
    triplets, places, zero_shot, answered = [], list(question.columns), {}, dict[int, None]()
    for place in sorted(best, key=lambda place: (-scores.flat[place], place)):
        pair, column = divmod(place, len(labels))
        (first, second), (name, kind) = pairs[pair], labels[column]
        figures = math.exp(predicates[pair, column]), float(scores[pair, column])
        triplets.append(Relation(entities[first], name, entities[second], kind, *figures))
        answered[pair] = None
        if kind in ("unseen", "added"):
            zero_shot[triplets[-1]] = pair, places[column]

    def inputs_of(chosen: Sequence[int]) -> PairInputs:
        return _inputs(model, features[rows[[*chosen]]], scene.boxes[pairs[[*chosen]]])

    reasons, descriptions = [], {}
    for part in _parts(len(zero_shot)):
        chosen, answers = zip(*list(zero_shot.values())[part], strict=True)
        reasons += model.reasons(inputs_of(chosen), answers)
    for part in _parts(len(answered) * question.describe):
        said = model.describe(inputs_of(some := [*answered][part]))
        for (first, second), (subject, phrase, object_) in zip(pairs[some], said, strict=True):
            words = scene.names[first] or subject, phrase, scene.names[second] or object_
            descriptions[entities[first], entities[second]] = " ".join(words)
    return Answers(entities, triplets, dict(zip(zero_shot, reasons, strict=True)), descriptions)


def _parts(count: int) -> list[slice]:
    return [slice(start, start + _PAIRS_AT_ONCE) for start in range(0, count, _PAIRS_AT_ONCE)]


def _inputs(model: TrainedModel, features: np.ndarray, boxes: np.ndarray) -> PairInputs:
    return PairInputs.of(features, boxes if model.uses_geometry else None)


def _log_probabilities(
    model: TrainedModel,
    features: np.ndarray,
    rows: np.ndarray,
    scene: Scene,
    question: Question,
) -> tuple[np.ndarray, np.ndarray]:
    """Of each pair's predicates, and of its subject's entity classes."""
    predicates, subjects, pairs = [], [], scene.pairs
    cleaned = list(map(clean_name, scene.names))
    for part in _parts(len(rows)):
        names = ((cleaned[first], cleaned[second]) for first, second in pairs[part])
        inputs = _inputs(model, features[rows[part]], scene.boxes[pairs[part]])
        scores, regions = model.scores(inputs, names)
        predicates.append(question.log_probabilities(scores))
        subjects.append(regions[:, 0].log_softmax(1))
    return np.concatenate(predicates), torch.cat(subjects).numpy()
