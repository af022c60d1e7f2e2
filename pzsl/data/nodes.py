"""Finding the node that a user names."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache

from graphstore import Graph
from pzsl.data.synsets import synset_of_sense

SYNSET = re.compile(r"(\S+)\.([nvasr])\.(\d{1,3})", re.IGNORECASE)
# Any graph that is named by WordNet's synsets has some of these.
_COMMON_SYNSETS = ("entity.n.01", "person.n.01", "man.n.01", "be.v.01", "have.v.01", "wear.v.01")


@lru_cache(4)
def has_synsets(graph: Graph) -> bool:
    return bool((graph.find(_COMMON_SYNSETS) >= 0).any())


def node_named(graph: Graph, name: str) -> str | None:
    """A synset goes by any of its words: `kiss.v.01` is the node `snog.v.01`."""

    def spellings() -> Iterator[str | None]:
        yield from dict.fromkeys([name, name.lower(), unicodedata.normalize("NFD", name)])
        if (match := SYNSET.fullmatch(name.lower())) and has_synsets(graph):
            yield synset_of_sense(match[1], match[2], int(match[3]))

    return next((each for each in spellings() if each and graph.find([each])[0] >= 0), None)


def node_for_words(graph: Graph, words: str, synset_of: Callable[[str], str | None]) -> str | None:
    """The node that has these words for its name, or else their synset."""
    joined = words.replace(" ", "_")
    for name in words, joined, f"/c/en/{joined}":
        if found := node_named(graph, name):
            return found
    return node_named(graph, synset_of(words) or "") if has_synsets(graph) else None
