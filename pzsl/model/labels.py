"""Label embeddings: the GCN's output for a node, for a phrase on its own, or the mean of both."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from graphstore import Graph
from graphstore.sampling.plan import Fanout
from workers.gcn import Gcn
from workers.neighborhoods import Neighborhoods
from workers.residual_gcn import ResidualGcn
from workers.sampler import Sampler


class Phrases(NamedTuple):
    """Arrays, or the tensors that `Rank.feed` makes of them."""

    vectors: Any
    # Each as its own only neighbour.
    alone: Neighborhoods
    # (labels, 2): places among the nodes and then the phrases. A label with one part has it twice.
    parts: Any


class Subgraph(NamedTuple):
    """A sample round some labels' nodes, with the first embeddings of all its nodes."""

    blocks: Sequence[Neighborhoods]
    vectors: np.ndarray
    phrases: Phrases | None
    numbers: Any


class Surroundings(NamedTuple):
    """What embedding over all neighbours reads. Labels without nodes need no graph."""

    graph: Graph | Sampler | None
    vectors: Callable[[np.ndarray], np.ndarray]
    fanouts: Sequence[Fanout]


class Labels(NamedTuple):
    """A row for each label. -1 stands for no node, and a row of NaN for no phrase."""

    nodes: np.ndarray
    phrase_vectors: np.ndarray
    # Each one's place among the predicates, or among the entities.
    numbers: np.ndarray

    def chosen(self, labels: np.ndarray) -> "Labels":
        return Labels(*(column[labels] for column in self))

    def own_vectors(self, vectors: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The first embedding of each one's phrase, or else of its node."""
        own = self.phrase_vectors.astype(np.float32)
        own[~self.is_phrase] = vectors(self.nodes[~self.is_phrase])
        return own

    @property
    def is_phrase(self) -> np.ndarray:
        return ~np.isnan(self.phrase_vectors[:, 0])

    @property
    def seeds(self) -> np.ndarray:
        """The nodes to sample round. Several labels may share one."""
        return self.nodes if self._are_seeds else np.unique(self.nodes[self.nodes >= 0])

    @property
    def _are_seeds(self) -> bool:
        return not self.is_phrase.any() and len(np.unique(self.nodes)) == len(self.nodes)

    @property
    def phrases(self) -> Phrases | None:
        if self._are_seeds:
            return None
        is_phrase = self.is_phrase
        seeds, count = self.seeds, is_phrase.sum()
        node, own = seeds.searchsorted(self.nodes), len(seeds) + is_phrase.cumsum() - 1
        parts = np.where(self.nodes >= 0, node, own), np.where(is_phrase, own, node)
        places = np.arange(count + 1, dtype=np.int32)
        alone = Neighborhoods(places, places[:-1], None, np.ones((count, 1), np.float32))
        return Phrases(self.phrase_vectors[is_phrase], alone, np.column_stack(parts))


Scaling = Callable[[Any], torch.Tensor]


class LabelGcn(nn.Module):
    """`first` maps each scaled first embedding to what the GCN reads."""

    def __init__(self, gcn: Gcn, first: nn.Module) -> None:
        super().__init__()
        self.gcn, self.first = gcn, first

    def forward(self, subgraph: Subgraph, scaled: Scaling) -> torch.Tensor:
        nodes = self.gcn(subgraph.blocks, self.first(scaled(subgraph.vectors)))
        return self._with_phrases([nodes], subgraph.phrases, scaled)

    @torch.inference_mode()
    def embed_fully(self, labels: Labels, scaled: Scaling, around: Surroundings) -> torch.Tensor:
        """Over all neighbours."""
        nodes = []
        if len(seeds := labels.seeds) or not len(labels.nodes):
            graph, vectors, fanouts = around
            assert graph is not None
            rows = self.gcn.infer(
                graph, lambda ids: self.first(scaled(vectors(ids))), seeds, fanouts
            )
            nodes.append(torch.from_numpy(rows).to(scaled(labels.phrase_vectors[:0])))
        return self._with_phrases(nodes, labels.phrases, scaled)

    def _with_phrases(
        self, nodes: list[torch.Tensor], phrases: Phrases | None, scaled: Scaling
    ) -> torch.Tensor:
        if phrases is None:
            return nodes[0]
        own = self.gcn([phrases.alone] * len(self.gcn.layers), self.first(scaled(phrases.vectors)))
        parts = torch.as_tensor(phrases.parts, device=own.device)
        both = torch.cat([*nodes, own]).index_select(0, parts.ravel()).unflatten(0, (-1, 2))
        return self.gcn.output(both.sum(1)) if isinstance(self.gcn, ResidualGcn) else both.mean(1)


class FreeVectors(nn.Module):
    """Wsabie's labels: a vector of at most unit length for each seen one, and zero for the rest."""

    def __init__(self, count: int, dim: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(torch.randn(count, dim) / dim)

    def forward(self, subgraph: Subgraph, scaled: Scaling) -> torch.Tensor:
        return self._bounded(subgraph.numbers)

    @torch.inference_mode()
    def embed_fully(self, labels: Labels, scaled: Scaling, around: Surroundings) -> torch.Tensor:
        return self._bounded(labels.numbers)

    def _bounded(self, numbers: Any) -> torch.Tensor:
        places = torch.as_tensor(numbers, device=self.vectors.device).clamp(max=len(self.vectors))
        return functional.pad(self.vectors.renorm(2, 0, 1), (0, 0, 0, 1)).index_select(0, places)
