"""From the labels of annotations to classes: nodes of the graph, or phrases."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

from graphstore import Graph
from graphstore.progress import note
from pzsl.data.nodes import has_synsets, node_for_words, node_named
from pzsl.data.phrases import Phrase, Wording
from pzsl.data.readers.meanings import Meaning
from pzsl.data.triplet import Label


class Rule(NamedTuple):
    """For one kind of label."""

    # The same for all the spellings of one phrase.
    key: Callable[[str], str]
    synset_of: Callable[[str], str | None]
    by_phrase: bool = False
    uses_given_nodes: bool = True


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
    graph: Graph, counts: Counter[Label], rule: Rule, meanings: Mapping[str, Meaning]
) -> Classes:
    """`meanings` overrule the rest, and go by `rule.key`.

    By phrase, each key is a class, called by its commonest spelling. Otherwise each node is one,
    and only labels outside the graph are phrases.
    """
    wording, classes = Wording(graph), Classes({}, {})
    given = _given_nodes(graph, counts) if rule.uses_given_nodes else {}
    by_key = defaultdict(list)
    for label in counts:
        by_key[rule.key(label.name)].append(label)

    for key, labels in sorted(by_key.items()):
        spellings, nodes = Counter[str](), Counter[str]()
        for label in labels:
            spellings[label.name] += counts[label]
            nodes[given.get(label.node) or ""] += counts[label]
        del nodes[""]
        name, meaning = wording.cleaned(_commonest(spellings)), meanings.get(key)
        definition = meaning.definition if meaning else ""
        for label in labels:
            if meaning:
                node: str | None = meaning.node
            elif rule.by_phrase:
                node = _commonest(nodes) or node_for_words(graph, name, rule.synset_of)
            # A file's synsets mean nothing in a graph that has none, so there the words count.
            elif label.node == "" and wording.has_synsets:
                classes.of_label[label] = ""
                continue
            else:
                node = given.get(label.node) or node_for_words(graph, label.name, rule.synset_of)
            if node and not (rule.by_phrase or definition):
                classes.of_label[label] = node
            else:
                classes.of_label[label] = name
                classes.phrases[name] = Phrase.of(name, node, definition)
    return classes


def _given_nodes(graph: Graph, counts: Counter[Label]) -> dict[str | None, str | None]:
    names = sorted({label.node for label in counts if label.node})
    found: dict[str | None, str | None] = {name: node_named(graph, name) for name in names}
    if (lacking := [name for name in names if not found[name]]) and has_synsets(graph):
        note(
            f"{len(lacking):,} synsets, such as {lacking[0]!r}, are not in the graph; words decide"
        )
    return found


def _commonest(counts: Counter[str]) -> str:
    return min(counts, key=lambda name: (-counts[name], name), default="")
