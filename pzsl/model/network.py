"""The whole model."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from pzsl.model.labels import LabelGcn, Subgraph
from pzsl.model.standardize import Standardize
from pzsl.model.visual import PairInputs, VisualModule


class Embeddings(NamedTuple):
    """All in one space, where a score is a dot product."""

    pairs: torch.Tensor
    regions: torch.Tensor
    predicates: torch.Tensor
    entities: torch.Tensor


class Network(nn.Module):
    def __init__(self, examples: PairInputs, vectors: np.ndarray, dim: int, layers: int) -> None:
        super().__init__()
        # Enough to build it again without examples.
        self.sizes = (
            examples.entities.shape[2],
            examples.context.shape[1],
            vectors.shape[1],
            dim,
            layers,
        )
        self.visual = VisualModule(examples, dim)
        self.standardize = Standardize(vectors)
        self.predicate_gcn = LabelGcn(vectors.shape[1], dim, layers)
        self.entity_gcn = LabelGcn(vectors.shape[1], dim, layers)

    def forward(self, inputs: PairInputs, predicates: Subgraph, entities: Subgraph) -> Embeddings:
        pairs, regions = self.visual(inputs)
        return Embeddings(
            pairs,
            regions,
            self.predicate_gcn.embed(predicates, self.standardize),
            self.entity_gcn.embed(entities, self.standardize),
        )
