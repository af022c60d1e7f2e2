"""From the labels of an annotation to nodes of the graph."""

from collections.abc import Callable, Iterable

from graphstore import Graph
from pzsl.data.triplet import Label

# Any graph that is named by WordNet's synsets has some of these.
_COMMON_SYNSETS = ("entity.n.01", "person.n.01", "man.n.01", "be.v.01", "have.v.01", "wear.v.01")


def label_nodes(
    graph: Graph, labels: Iterable[Label], synset_of: Callable[[str], str | None]
) -> dict[Label, str | None]:
    """The node that the file gives; else one named like the label; else the label's synset.

    A file's synsets mean nothing in a graph that has none, so there the words still count.
    """
    has_synsets = bool((graph.find(_COMMON_SYNSETS) >= 0).any())

    def candidates(label: Label) -> Iterable[str | None]:
        if label.node is not None:
            yield from (label.node, label.node.lower())
            if has_synsets:
                return
        joined = label.name.replace(" ", "_")
        yield from (label.name, joined, f"/c/en/{joined}")
        if has_synsets:
            yield synset_of(label.name)

    return {
        label: next((name for name in candidates(label) if name and graph.find([name]) >= 0), None)
        for label in set(labels)
    }
