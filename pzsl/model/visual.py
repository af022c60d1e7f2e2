"""The visual module: a pair's inputs mapped into the space of the labels."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from pzsl.model.standardize import Standardize


class PairInputs(NamedTuple):
    # (pairs, 2, D): the subject's and the object's region features, or their embedded names.
    entities: np.ndarray
    # (pairs, C): the union region's features, box geometry, both, or nothing.
    context: np.ndarray


class VisualModule(nn.Module):
    """`examples` are training inputs, which set the sizes and the scaling."""

    def __init__(self, examples: PairInputs, dim: int) -> None:
        super().__init__()
        entities = examples.entities.reshape(-1, examples.entities.shape[-1])
        self.entity = _perceptron(entities, dim)
        self.context = _perceptron(examples.context, dim) if examples.context.size else None
        parts = 2 if self.context is None else 3
        self.fusion = nn.Sequential(nn.Linear(parts * dim, dim), nn.ReLU(), nn.Linear(dim, dim))

    def forward(self, inputs: PairInputs) -> tuple[torch.Tensor, torch.Tensor]:
        """Predicate features (pairs, dim) and entity features (pairs, 2, dim)."""
        entities = self.entity(inputs.entities)
        context = [] if self.context is None else [self.context(inputs.context)]
        # Concatenated, since a sum would lose which of the two is the subject.
        return self.fusion(torch.cat([entities[:, 0], *context, entities[:, 1]], dim=1)), entities


def _perceptron(examples: np.ndarray, dim: int) -> nn.Module:
    first = nn.Linear(examples.shape[1], dim)
    return nn.Sequential(Standardize(examples), first, nn.ReLU(), nn.Linear(dim, dim))
