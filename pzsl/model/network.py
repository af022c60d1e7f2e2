"""The whole model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from pzsl.model.standardize import Standardize
from pzsl.model.visual import PairInputs, VisualModule
from workers.neighborhoods import Neighborhoods
from workers.pinsage import PinSage


class Subgraph(NamedTuple):
    """A sample round some labels, with the first embeddings of its nodes."""

    blocks: Sequence[Neighborhoods]
    vectors: np.ndarray


class Embeddings(NamedTuple):
    """All in one space, where a score is a dot product."""

    pairs: torch.Tensor
    regions: torch.Tensor
    predicates: torch.Tensor
    entities: torch.Tensor


class Network(nn.Module):
    def __init__(self, examples: PairInputs, vectors: np.ndarray, dim: int, layers: int) -> None:
        super().__init__()
        self.visual = VisualModule(examples, dim)
        self.standardize = Standardize(vectors)
        self.predicate_gcn = PinSage(vectors.shape[1], dim, layers)
        self.entity_gcn = PinSage(vectors.shape[1], dim, layers)

    def forward(self, inputs: PairInputs, predicates: Subgraph, entities: Subgraph) -> Embeddings:
        pairs, regions = self.visual(inputs)
        return Embeddings(
            pairs,
            regions,
            self.predicate_gcn(predicates.blocks, self.standardize(predicates.vectors)),
            self.entity_gcn(entities.blocks, self.standardize(entities.vectors)),
        )
