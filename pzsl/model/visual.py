"""The visual module: a pair's inputs mapped into the space of the labels."""

import math
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import nn

from pzsl.geometry import pair_geometry
from pzsl.model.standardize import Standardize
from workers.linear_relu import linear_relu


class PairInputs(NamedTuple):
    # (pairs, 2, D): the subject's and the object's region features, or their embedded names.
    entities: np.ndarray
    # (pairs, C): the union region's features, box geometry, both, or nothing.
    context: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, boxes: np.ndarray | None) -> Self:
        """`features` are (pairs, 2, ...), or (pairs, 3, ...) with the union's last."""
        flat = features.reshape(*features.shape[:2], math.prod(features.shape[2:]))
        context = [flat[:, 2] if flat.shape[1] > 2 else flat[:, 0, :0]]
        context += [] if boxes is None else [pair_geometry(boxes)]
        return cls(flat[:, :2], np.concatenate(context, axis=1))


class VisualModule(nn.Module):
    """`examples` are training inputs, which set the sizes and the scaling."""

    def __init__(self, examples: PairInputs, dim: int) -> None:
        super().__init__()
        entities = examples.entities.reshape(-1, examples.entities.shape[-1])
        self.entity = _Perceptron(entities.shape[1], dim, entities)
        context, self.context = examples.context, None
        if context.size:
            self.context = _Perceptron(context.shape[1], dim, context)
        self.fusion = _Perceptron((2 if self.context is None else 3) * dim, dim)

    def forward(self, inputs: PairInputs) -> tuple[torch.Tensor, torch.Tensor]:
        """Predicate features (pairs, dim) and entity features (pairs, 2, dim)."""
        pairs, _, width = inputs.entities.shape
        entities = self.entity(inputs.entities.reshape(2 * pairs, width)).unflatten(0, (pairs, 2))
        context = [] if self.context is None else [self.context(inputs.context)]
        # Concatenated, since a sum would lose which of the two is the subject.
        return self.fusion(torch.cat([entities[:, 0], *context, entities[:, 1]], dim=1)), entities


class _Perceptron(nn.Module):
    def __init__(self, in_dim: int, dim: int, examples: np.ndarray | None = None) -> None:
        super().__init__()
        self.standardize = nn.Identity() if examples is None else Standardize(examples)
        self.hidden, self.output = nn.Linear(in_dim, dim), nn.Linear(dim, dim)

    def forward(self, inputs: np.ndarray | torch.Tensor) -> torch.Tensor:
        return self.output(linear_relu(self.hidden, self.standardize(inputs)))
