"""`pzsl predict`, and `pzsl.Predictor`."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from PIL import Image

import graphstore
from graphstore import Graph, InputError
from pzsl.data.images import as_shown, read_image
from pzsl.data.readers.meanings import Meaning
from pzsl.data.triplet import clean_name
from pzsl.geometry import with_unions
from pzsl.model.trained import TrainedModel
from pzsl.model.visual import PairInputs
from pzsl.prediction.added import Encoders, embed_predicates, meaning_of
from pzsl.prediction.finder import Finder
from pzsl.prediction.given_boxes import checked_boxes
from pzsl.prediction.results import Entity, Kind, Prediction, Relation
from pzsl.regions.backbone import Backbone
from pzsl.regions.model import RegionModel
from pzsl.regions.store import BACKBONE
from pzsl.training.run import MODEL, Run

Among = Literal["all", "unseen", "added"]
_KINDS = {"all": ("seen", "unseen", "added"), "unseen": ("unseen", "added"), "added": ("added",)}
_PAIRS_AT_ONCE = 1024


class Predictor:
    """A finished run's model. It needs nothing outside the run's folder, but for new words.

    `encoder` is where the run's text encoder is now, if it was a file that has moved. `detector`
    is a hub model that finds boxes where none are given.
    """

    def __init__(
        self,
        run: str | os.PathLike[str],
        *,
        encoder: str | None = None,
        detector: str | None = None,
    ) -> None:
        self._run = Run.load(Path(run))
        if not (self._run.folder / MODEL).exists():
            raise InputError(f"{run}: is unfinished; run `pzsl train` again")
        self._model = model = TrainedModel.load(self._run.folder / MODEL)
        self._encoders = Encoders(self._run, encoder)
        self._name_vectors = dict(zip(model.names, model.name_vectors.numpy(), strict=True))
        self._regions = None
        if model.backbone:
            self._regions = RegionModel(Backbone.saved(self._run.folder / BACKBONE, model.backbone))
        self._finder = Finder(detector, self._regions)
        self.predicates: dict[str, Kind] = {
            name: "seen" if place < model.num_seen else "unseen"
            for place, name in enumerate(model.predicates)
        }

    @property
    def inputs(self) -> str:
        """What the model goes by."""
        return self._model.inputs

    def add(
        self, *predicates: str | Meaning, graph: Graph | str | os.PathLike[str] | None = None
    ) -> None:
        """Each is a node of `graph`, a phrase, or "phrase: definition". Nothing is trained."""
        store = graph if graph is None or isinstance(graph, Graph) else graphstore.open(graph)
        meanings = (
            meaning_of(each, store) if isinstance(each, str) else each for each in predicates
        )
        new = {each.phrase: each for each in meanings}
        for name in new:
            if name in self.predicates:
                raise InputError(f"{name}: is already one of the model's predicates")
        if new:
            model, encoder = self._model, self._encoders.get("encoder")
            embeddings = embed_predicates(list(new.values()), model, self._run, store, encoder)
            model.predicate_embeddings = torch.cat([model.predicate_embeddings, embeddings])
            self.predicates |= dict.fromkeys(new, "added")

    def predict(
        self,
        image: str | os.PathLike[str] | Image.Image,
        boxes: Any = None,
        names: Sequence[str] | None = None,
        *,
        top: int = 20,
        among: Among = "all",
        min_confidence: float = 0.7,
    ) -> Prediction:
        """The best triplets over all ordered pairs of `boxes`, which are corners in pixels.

        A box with no name gets the model's best entity class. With no boxes, the detector finds
        and names those that reach `min_confidence`.
        """
        is_open = isinstance(image, Image.Image)
        title = "image" if is_open else str(image)
        pixels = as_shown(image) if isinstance(image, Image.Image) else read_image(Path(image))
        if among not in _KINDS or top < 1:
            raise InputError("among must be all, unseen or added, and top at least 1")
        chosen = [i for i, kind in enumerate(self.predicates.values()) if kind in _KINDS[among]]
        if not chosen:
            raise InputError("no predicate has been added")
        if boxes is None:
            corners, names, confidences = self._finder.find(pixels, min_confidence)
        else:
            corners = checked_boxes(boxes, pixels.size, title)
            names = [""] * len(corners) if names is None else [each or "" for each in names]
            confidences = np.ones(len(corners))
            if len(names) != len(corners):
                raise InputError(f"{title}: has {len(corners)} boxes, but {len(names)} names")
        if not len(corners):
            return Prediction(title, pixels, [], [])

        count = len(corners)
        pairs = np.indices((count, count)).reshape(2, -1).T
        features, rows = self._features(pixels, corners[pairs], names, pairs, title)
        predicates, regions = self._log_probabilities(features, rows, corners[pairs], chosen)
        # A box paired with itself gives its own entity scores, and no triplet.
        is_own = pairs[:, 0] == pairs[:, 1]
        entities = [
            Entity(number, name, tuple(box), float(confidence))
            if name
            else Entity(number, self._model.entities[own.argmax()], tuple(box), math.exp(own.max()))
            for number, (name, box, confidence, own) in enumerate(
                zip(names, corners.tolist(), confidences, regions[is_own], strict=True)
            )
        ]
        ranked = self._ranked(entities, pairs[~is_own], predicates[~is_own], chosen, top)
        return Prediction(title, pixels, entities, ranked)

    def _features(
        self,
        image: Image.Image,
        boxes: np.ndarray,
        names: Sequence[str],
        pairs: np.ndarray,
        title: str,
    ) -> tuple[np.ndarray, np.ndarray]:
        """A table of features, and each pair's rows in it."""
        if self._regions:
            distinct, rows = np.unique(
                with_unions(boxes).reshape(-1, 4), axis=0, return_inverse=True
            )
            ((_, features),) = self._regions.features([(0, image, distinct)])
            return features, rows.reshape(-1, 3)
        cleaned, known = list(map(clean_name, names)), self._name_vectors
        if not all(cleaned):
            raise InputError(
                f"{title}: box #{cleaned.index('')} needs a name, since {self._run.folder} was "
                "trained on entity names, not on pixels"
            )
        if new := sorted(set(cleaned) - known.keys()):
            known |= zip(new, self._encoders.get("name_encoder").encode(new), strict=True)
        return np.stack([known[name] for name in cleaned]), pairs

    def _log_probabilities(
        self, features: np.ndarray, rows: np.ndarray, boxes: np.ndarray, chosen: list[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Of each pair's `chosen` predicates, and of its subject's entity classes."""
        predicates, subjects = [], []
        for start in range(0, len(rows), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            geometry = boxes[part] if self._model.uses_geometry else None
            scores, regions = self._model.scores(PairInputs.of(features[rows[part]], geometry))
            predicates.append(scores[:, chosen].log_softmax(1))
            subjects.append(regions[:, 0].log_softmax(1))
        return torch.cat(predicates).numpy(), torch.cat(subjects).numpy()

    def _ranked(
        self,
        entities: list[Entity],
        pairs: np.ndarray,
        predicates: np.ndarray,
        chosen: list[int],
        top: int,
    ) -> list[Relation]:
        scores = predicates + np.log([each.confidence for each in entities])[pairs].sum(1)[:, None]
        best = torch.from_numpy(scores).ravel().topk(min(top, scores.size)).indices.tolist()
        labels, ranked = list(self.predicates.items()), []
        for place in sorted(best, key=lambda place: (-scores.flat[place], place)):
            pair, column = divmod(place, len(chosen))
            (first, second), (name, kind) = pairs[pair], labels[chosen[column]]
            figures = math.exp(predicates[pair, column]), float(scores[pair, column])
            ranked.append(Relation(entities[first], name, entities[second], kind, *figures))
        return ranked
