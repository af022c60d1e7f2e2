"""The visual module: a pair's inputs mapped into the space of the labels."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from pzsl.geometry import pair_geometry
from pzsl.model.standardize import Standardize
from workers.linear_relu import linear_relu

# Scores are cosines times this.
SCORE_SCALE = 8


class PairInputs(NamedTuple):
    # (pairs, 2, D): the subject's and the object's region features, or their embedded names.
    entities: np.ndarray
    # (pairs, C): the union region's features, box geometry, both, or nothing.
    context: np.ndarray
    # In training with dropout: a factor for each number in `entities`.
    kept: Any = None

    @classmethod
    def of(cls, features: np.ndarray, boxes: np.ndarray | None) -> Self:
        """`features` are (pairs, 2, ...), or (pairs, 3, ...) with the union's last."""
        flat = features.reshape(*features.shape[:2], math.prod(features.shape[2:]))
        context = [flat[:, 2] if flat.shape[1] > 2 else flat[:, 0, :0]]
        context += [] if boxes is None else [pair_geometry(boxes)]
        return cls(flat[:, :2], np.concatenate(context, axis=1))


class DeepFusion(nn.Module):
    """The paper's. `examples` are training inputs, which set the sizes and the scaling."""

    def __init__(self, examples: PairInputs, dim: int, space: int) -> None:
        super().__init__()
        self.standardize = _entity_scaling(examples)
        self.entity = _Perceptron(examples.entities.shape[2], dim, space)
        context, self.context = examples.context, None
        if context.size:
            self.context = nn.Sequential(
                Standardize(context), _Perceptron(context.shape[1], dim, space)
            )
        self.fusion = _Perceptron((2 if self.context is None else 3) * space, dim, space)

    def forward(self, inputs: PairInputs) -> tuple[torch.Tensor, torch.Tensor]:
        """Predicate features (pairs, space) and entity features (pairs, 2, space)."""
        entities = self.entity(_dropped(self.standardize(inputs.entities), inputs))
        context = [] if self.context is None else [self.context(inputs.context)]
        # Concatenated, since a sum would lose which of the two is the subject.
        return self.fusion(torch.cat([entities[:, 0], *context, entities[:, 1]], dim=1)), entities


class ShallowFusion(nn.Module):
    """One hidden layer, and features of one length. Entities `as_given` are already in `space`."""

    def __init__(self, examples: PairInputs, dim: int, space: int, as_given: bool) -> None:
        super().__init__()
        width, context = examples.entities.shape[2], examples.context
        self.standardize = _entity_scaling(examples)
        self.entity = nn.Identity() if as_given else _Perceptron(width, dim, space)
        self.hidden, self.output, self.context = (
            nn.Linear(2 * width, dim),
            nn.Linear(dim, space),
            None,
        )
        if context.size:  # A map of its own, so that a few numbers of geometry start as loud.
            self.context = nn.Sequential(Standardize(context), nn.Linear(context.shape[1], dim))

    def forward(self, inputs: PairInputs) -> tuple[torch.Tensor, torch.Tensor]:
        entities = self.standardize(inputs.entities)
        hidden = self.hidden(_dropped(entities, inputs).flatten(1))
        if self.context is not None:
            hidden = hidden + self.context(inputs.context)
        return _scaled(self.output(hidden.relu())), _scaled(self.entity(entities))


def _entity_scaling(examples: PairInputs) -> Standardize:
    return Standardize(examples.entities.reshape(-1, examples.entities.shape[2]))


def _dropped(entities: torch.Tensor, inputs: PairInputs) -> torch.Tensor:
    return entities if inputs.kept is None else entities * inputs.kept


def _scaled(features: torch.Tensor) -> torch.Tensor:
    return SCORE_SCALE * functional.normalize(features, dim=-1)


class _Perceptron(nn.Module):
    def __init__(self, in_dim: int, dim: int, out_dim: int) -> None:
        super().__init__()
        self.hidden, self.output = nn.Linear(in_dim, dim), nn.Linear(dim, out_dim)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = self.output(linear_relu(self.hidden, inputs.flatten(0, -2)))
        return rows.unflatten(0, inputs.shape[:-1])
