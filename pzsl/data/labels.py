"""From the labels of an annotation to nodes of the graph."""

from collections.abc import Callable, Iterable

from graphstore import Graph
from pzsl.data.triplet import Label


def label_nodes(
    graph: Graph, labels: Iterable[Label], synset_of: Callable[[str], str | None]
) -> dict[Label, str | None]:
    """The node that the file gives; else one named like the label; else the label's synset."""
    has_synsets = graph.find(["entity.n.01"])[0] >= 0 or "hypernym" in graph.edge_types

    def candidates(label: Label) -> Iterable[str | None]:
        if label.node is not None:
            yield from (label.node, label.node.lower())
        else:
            yield from (label.name, label.name.replace(" ", "_"))
            if has_synsets:
                yield synset_of(label.name)

    return {
        label: next((name for name in candidates(label) if name and graph.find([name]) >= 0), None)
        for label in set(labels)
    }
