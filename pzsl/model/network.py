"""The whole model."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from pzsl.captions.decoder import Decoder, Lesson
from pzsl.model.design import Design
from pzsl.model.labels import FreeVectors, LabelGcn, Subgraph
from pzsl.model.standardize import Centre, Standardize
from pzsl.model.visual import DeepFusion, PairInputs, ShallowFusion
from workers.pinsage import PinSage
from workers.residual_gcn import ResidualGcn

# A residual GCN has a hidden unit for so many of `dim`: a few hundred labels overfit a wider one.
_NARROWING = 4


class Examples(NamedTuple):
    """Training inputs, which set the sizes and the scaling. The arrays are first embeddings."""

    pairs: PairInputs
    # Whether the pairs' entities are names, embedded as the labels are.
    names_are_text: bool
    nodes: np.ndarray
    seen: np.ndarray
    entities: np.ndarray
    # The captioner's, if there is one.
    words: int

    @property
    def sizes(self) -> tuple[int, ...]:
        entity, context = self.pairs.entities.shape[2], self.pairs.context.shape[1]
        return entity, context, self.names_are_text, *self.seen.shape, self.words

    @classmethod
    def blank(
        cls, entity: int, context: int, names_are_text: bool, seen: int, text: int, words: int
    ) -> Self:
        pairs, rows = (
            PairInputs(np.zeros((1, 2, entity)), np.zeros((1, context))),
            np.zeros((seen, text)),
        )
        return cls(pairs, names_are_text, rows, rows, rows, words)


class Embeddings(NamedTuple):
    """All in one space, where a score is a dot product."""

    pairs: torch.Tensor
    regions: torch.Tensor
    predicates: torch.Tensor
    entities: torch.Tensor
    # The predicates' untrained vectors. Training makes them only for `text_match`.
    meanings: torch.Tensor

    def predicate_scores(self, text_match: float) -> torch.Tensor:
        scores = self.pairs @ self.predicates.T
        if not text_match:
            return scores
        return (
            scores + text_match * functional.normalize(self.regions, dim=2).sum(1) @ self.meanings.T
        )


class Network(nn.Module):
    def __init__(self, design: Design, examples: Examples) -> None:
        super().__init__()
        self.design, self.sizes = design, examples.sizes
        seen, text = examples.seen.shape
        space = design.dim if design.labels == "pinsage" else text
        self.visual: nn.Module
        if design.fusion == "deep":
            self.visual = DeepFusion(examples.pairs, design.dim, space)
        else:
            as_given = examples.names_are_text and design.labels != "pinsage"
            self.visual = ShallowFusion(examples.pairs, design.dim, space, as_given)
        self.standardize = Standardize(examples.nodes)
        self.predicate_gcn = (
            FreeVectors(seen, space)
            if design.labels == "free"
            else self._label_gcn(design.labels, examples.seen)
        )
        self.entity_gcn = self._label_gcn(design.labels, examples.entities)
        self.meaning_gcn = self._label_gcn("frozen", examples.seen)
        # Last, and sharing nothing, so that the rest learns the same with it and without.
        self.decoder = (
            Decoder(examples.pairs, examples.words, design.dim) if examples.words else None
        )

    def forward(
        self, inputs: PairInputs, predicates: Subgraph, entities: Subgraph, lesson: Lesson | None
    ) -> tuple[Embeddings, torch.Tensor | float]:
        """With the captioner's loss."""
        pairs, regions = self.visual(inputs)
        trained = self.predicate_gcn(predicates, self.standardize)
        meanings = (
            self.meaning_gcn(predicates, self.standardize)
            if self.design.text_match
            else trained[:0]
        )
        classes = self.entity_gcn(entities, self.standardize)
        captions = self.decoder(lesson) if self.decoder else 0.0
        return Embeddings(pairs, regions, trained, classes, meanings), captions

    def _label_gcn(self, kind: str, own: np.ndarray) -> LabelGcn:
        dim, layers, text = self.design.dim, self.design.layers, own.shape[1]
        if kind != "pinsage":
            hidden = 0 if kind == "frozen" else -(-dim // _NARROWING)
            # What all the labels have in common would make any two of them look alike.
            return LabelGcn(ResidualGcn(text, hidden, layers), Centre(self.standardize(own)))
        if layers:
            return LabelGcn(PinSage(text, dim, layers), nn.Identity())
        # The paper's control: a two-layer MLP that never sees the graph.
        return LabelGcn(PinSage(dim, dim, 0), nn.Sequential(nn.Linear(text, dim), nn.ReLU()))
