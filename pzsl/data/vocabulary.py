"""From the labels of annotations to classes: nodes of the graph, or phrases."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from graphstore import Graph
from pzsl.data.phrases import Phrase, Wording
from pzsl.data.readers.meanings import Meaning
from pzsl.data.triplet import Label


class Classes(NamedTuple):
    # "" for a label that has none.
    of_label: dict[Label, str]
    # The classes that are not simply nodes.
    phrases: dict[str, Phrase]

    def names_by_class(self) -> dict[str, list[str]]:
        names: dict[str, set[str]] = {}
        for label, name in self.of_label.items():
            names.setdefault(name, set()).add(label.name)
        return {name: sorted(group) for name, group in names.items()}


def classes_of(
    graph: Graph,
    counts: Counter[Label],
    synset_of: Callable[[str], str | None],
    meanings: Mapping[str, Meaning],
    by_phrase: bool,
) -> Classes:
    """`meanings` overrule the rest, and are keyed by `Wording.key`.

    By phrase, each key is a class, called by its commonest spelling. Otherwise each node is one,
    and only labels outside the graph are phrases.
    """
    wording, classes = Wording(graph), Classes({}, {})

    def node_of(label: Label) -> str | None:
        joined, given = label.name.replace(" ", "_"), label.node
        # A file's synsets mean nothing in a graph that has none, so there the words still count.
        if given is not None and (found := _first_in(graph, [given, given.lower()])):
            return found
        if given is not None and wording.has_synsets:
            return None
        named = _first_in(graph, [label.name, joined, f"/c/en/{joined}"])
        return named or _first_in(graph, [synset_of(label.name)] if wording.has_synsets else [])

    spellings = Counter[str]()
    for label, count in counts.items():
        spellings[label.name] += count
    commonest: dict[str, str] = {}
    for name in sorted(spellings, key=lambda name: (-spellings[name], name)):
        commonest.setdefault(wording.key(name), wording.cleaned(name))

    for label in sorted(counts, key=lambda label: (label.name, label.node or "")):
        key = wording.key(label.name)
        name, meaning = commonest[key], meanings.get(key)
        node = meaning.node if meaning else node_of(Label(name) if by_phrase else label)
        definition = meaning.definition if meaning else ""
        if node and not (by_phrase or definition):
            classes.of_label[label] = node
        elif label.node == "" and wording.has_synsets and not (by_phrase or meaning):
            classes.of_label[label] = ""
        else:
            classes.of_label[label] = name
            classes.phrases.setdefault(name, Phrase.of(name, node, definition))
    return classes


def _first_in(graph: Graph, names: Iterable[str | None]) -> str | None:
    return next((name for name in names if name and graph.find([name])[0] >= 0), None)
