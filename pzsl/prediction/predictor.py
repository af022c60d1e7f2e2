"""`pzsl predict`, and `pzsl.Predictor`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import graphstore
from graphstore import Graph, InputError
from pzsl.choices import Among
from pzsl.data.images import as_shown, read_image
from pzsl.data.readers.meanings import Meaning
from pzsl.data.triplet import clean_name
from pzsl.geometry import with_unions
from pzsl.model.trained import TrainedModel
from pzsl.prediction.added import Encoders, add_predicates, is_a_node, meaning_of
from pzsl.prediction.finder import Finder
from pzsl.prediction.given_boxes import given_scene
from pzsl.prediction.ranking import Question, rank
from pzsl.prediction.results import Kind, Prediction, Scene
from pzsl.regions.backbone import Backbone
from pzsl.regions.model import RegionModel
from pzsl.regions.store import BACKBONE
from pzsl.training.run import MODEL, Run

_KINDS = {"all": ("seen", "unseen", "added"), "unseen": ("unseen", "added"), "added": ("added",)}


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
        self._model = model = TrainedModel.load(self._run.folder / MODEL, self._run.language_model)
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
        self.predicates |= dict.fromkeys(self._run.coarse, "coarse")
        self._hierarchy, self._outputs = self._run.hierarchy, None
        if self._hierarchy:
            self._outputs = self._run.outputs(
                self._hierarchy.graph(model.predicates), model.seen_biases
            )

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
            if self.predicates.get(name, "coarse") != "coarse":
                raise InputError(f"{name}: is already one of the model's predicates")
        # A coarse label has its embedding, and need only be ranked with the rest.
        if fresh := [each for name, each in new.items() if name not in self.predicates]:
            self._embed(fresh, store)
        self.predicates |= dict.fromkeys(new, "added")

    def _embed(self, meanings: list[Meaning], store: Graph | None) -> None:
        """Nothing changes unless all goes well."""
        hierarchy, outputs, model = self._hierarchy, self._outputs, self._model
        if hierarchy and outputs:
            labels = [*outputs.graph.labels]
            for each in meanings:
                label = each.node if is_a_node(each, model) else each.phrase
                if label in labels:
                    raise InputError(f"{each.phrase}: is {label}, which the model already has")
                labels.append(label)
                if store is not None and each.node and not self._run.config.hierarchy:
                    hierarchy = hierarchy.joined_by(store, {label: each.node})
            outputs = self._run.outputs(hierarchy.graph(labels), model.seen_biases)
        add_predicates(meanings, model, self._run, store, self._encoders.get("encoder"))
        self._hierarchy, self._outputs = hierarchy, outputs

    def predict(
        self,
        image: str | os.PathLike[str] | Image.Image,
        boxes: Any = None,
        names: Sequence[str] | None = None,
        *,
        top: int = 20,
        among: Among = "all",
        min_confidence: float = 0.7,
        specific: float | None = None,
        describe: bool = False,
    ) -> Prediction:
        """The best triplets over all ordered pairs of `boxes`, which are corners in pixels.

        A box with no name gets the model's best entity class. With no boxes, the detector finds
        and names those that reach `min_confidence`. With `specific`, a pair's answers are its most
        specific predicates that reach that probability.
        """
        if isinstance(image, Image.Image):
            title, pixels = "image", as_shown(image)
        else:
            title, pixels = str(image), read_image(Path(image))
        question = self._question(among, top, specific, describe)
        if boxes is None:
            scene = self._finder.find(pixels, min_confidence)
        else:
            scene = given_scene(boxes, names, pixels.size, title)
        if not len(scene.boxes):
            return Prediction(title, pixels, [], [])
        features, rows = self._features(pixels, scene, title)
        return Prediction(title, pixels, *rank(self._model, scene, features, rows, question))

    def _question(self, among: Among, top: int, specific: float | None, describe: bool) -> Question:
        if among not in _KINDS or top < 1:
            raise InputError("among must be all, unseen or added, and top at least 1")
        if specific is not None and not 0 < specific <= 1:
            raise InputError("specific must be a probability above 0")
        if specific and not self._outputs:
            raise InputError(f"{self._run.folder}: has no hierarchy; train with --loss hex")
        if describe and not self._model.vocabulary:
            raise InputError(f"{self._run.folder}: has no captioner; train with --captions")
        # Ranked with the rest, each answer's ancestors would all come before it.
        kinds = {*_KINDS[among], *["coarse"] * bool(specific and among == "all")}
        labels = enumerate(self.predicates.items())
        if not (columns := {place: each for place, each in labels if each[1] in kinds}):
            raise InputError("no predicate has been added")
        return Question(columns, top, self._outputs, specific, describe)

    def _features(
        self, image: Image.Image, scene: Scene, title: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """A table of features, and each pair's rows in it."""
        if self._regions:
            regions = with_unions(scene.boxes[scene.pairs]).reshape(-1, 4)
            distinct, rows = np.unique(regions, axis=0, return_inverse=True)
            ((_, features),) = self._regions.features([(0, image, distinct)])
            return features, rows.reshape(-1, 3)
        cleaned, known = list(map(clean_name, scene.names)), self._name_vectors
        if not all(cleaned):
            raise InputError(
                f"{title}: box #{cleaned.index('')} needs a name, since {self._run.folder} was "
                "trained on entity names, not on pixels"
            )
        if new := sorted(set(cleaned) - known.keys()):
            known |= zip(new, self._encoders.get("name_encoder").encode(new), strict=True)
        return np.stack([known[name] for name in cleaned]), scene.pairs
