"""Label embeddings: the GCN's output for a node, for a phrase on its own, or the mean of both."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from graphstore import Graph
from graphstore.sampling.plan import Fanout
from workers.neighborhoods import Neighborhoods
from workers.pinsage import PinSage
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
    phrases: Phrases | None = None


class Labels(NamedTuple):
    """A row for each label. -1 stands for no node, and a row of NaN for no phrase."""

    nodes: np.ndarray
    phrase_vectors: np.ndarray

    def chosen(self, labels: np.ndarray) -> "Labels":
        return Labels(self.nodes[labels], self.phrase_vectors[labels])

    @property
    def is_phrase(self) -> np.ndarray:
        return ~np.isnan(self.phrase_vectors[:, 0])

    @property
    def seeds(self) -> np.ndarray:
        """The nodes to sample round. Several phrases may share one."""
        return np.unique(self.nodes[self.nodes >= 0]) if self.is_phrase.any() else self.nodes

    @property
    def phrases(self) -> Phrases | None:
        if not (is_phrase := self.is_phrase).any():
            return None
        seeds, count = self.seeds, is_phrase.sum()
        node, own = seeds.searchsorted(self.nodes), len(seeds) + is_phrase.cumsum() - 1
        parts = np.where(self.nodes >= 0, node, own), np.where(is_phrase, own, node)
        places = np.arange(count + 1, dtype=np.int32)
        alone = Neighborhoods(places, places[:-1], None, np.ones((count, 1), np.float32))
        return Phrases(self.phrase_vectors[is_phrase], alone, np.column_stack(parts))


Scaling = Callable[[Any], torch.Tensor]


class LabelGcn(PinSage):
    """With no layers it is the paper's control: a two-layer MLP that never sees the graph."""

    def __init__(self, in_dim: int, dim: int, layers: int) -> None:
        super().__init__(in_dim if layers else dim, dim, layers)
        self.hidden = nn.Sequential(*([] if layers else [nn.Linear(in_dim, dim), nn.ReLU()]))

    def embed(self, subgraph: Subgraph, scaled: Scaling) -> torch.Tensor:
        nodes = self(subgraph.blocks, self.hidden(scaled(subgraph.vectors)))
        return self._with_phrases(nodes, subgraph.phrases, scaled)

    @torch.inference_mode()
    def embed_fully(
        self,
        labels: Labels,
        scaled: Scaling,
        graph: Graph | Sampler | None,
        vectors: Callable[[np.ndarray], np.ndarray],
        fanouts: Sequence[Fanout],
    ) -> torch.Tensor:
        """Over all neighbours. Labels without nodes need no graph."""
        nodes = self.output.weight[:0]
        if len(seeds := labels.seeds):
            assert graph is not None
            rows = self.infer(graph, lambda ids: self.hidden(scaled(vectors(ids))), seeds, fanouts)
            nodes = torch.from_numpy(rows).to(nodes)
        return self._with_phrases(nodes, labels.phrases, scaled)

    def _with_phrases(
        self, nodes: torch.Tensor, phrases: Phrases | None, scaled: Scaling
    ) -> torch.Tensor:
        if phrases is None:
            return nodes
        own = self([phrases.alone] * len(self.layers), self.hidden(scaled(phrases.vectors)))
        parts = torch.as_tensor(phrases.parts, device=own.device)
        return torch.cat([nodes, own]).index_select(0, parts.ravel()).unflatten(0, (-1, 2)).mean(1)
