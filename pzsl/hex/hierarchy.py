"""What a run knows of how its predicates relate. Its graphs are made from this."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from graphstore import Graph
from pzsl.data.phrases import Phrase
from pzsl.hex.graph import HexGraph

HYPERNYM = "hypernym"


@dataclass(frozen=True, kw_only=True)
class Hierarchy:
    # Its names need not all be labels.
    parents: dict[str, list[str]]
    # The user's. With none, labels exclude each other but for those seen `together` in training.
    exclusions: list[tuple[str, str]]
    together: list[tuple[str, str]]
    # The labels that are none of the data's predicates: nodes, or phrases.
    coarse: list[str]
    phrases: dict[str, Phrase]

    def graph(self, labels: Sequence[str]) -> HexGraph:
        if self.exclusions:
            return HexGraph.of(labels, self.parents, self.exclusions)
        return HexGraph.exclusive_but_for(labels, self.parents, self.together)

    def joined_by(self, graph: Graph, nodes: dict[str, str]) -> Self:
        """With each of these labels under its node, and each node under its hypernyms."""
        parents = {name: [node] for name, node in nodes.items() if name != node}
        parents |= hypernyms(graph, nodes.values())
        return replace(self, parents=parents | self.parents)


def hypernyms(graph: Graph, names: Iterable[str]) -> dict[str, list[str]]:
    parents, waiting = dict[str, list[str]](), sorted(set(names), reverse=True)
    while waiting and HYPERNYM in graph.edge_types:
        if (name := waiting.pop()) not in parents:
            above = graph.neighbors(graph.ids([name])[0], HYPERNYM)
            parents[name] = graph.names(np.sort(above))
            waiting += parents[name]
    return parents
