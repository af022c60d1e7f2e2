"""Phrases as classes, and which spellings are one phrase."""

import re
from functools import cache
from typing import NamedTuple, Self

from graphstore import Graph
from pzsl.data import synsets
from pzsl.data.nodes import has_synsets


class Phrase(NamedTuple):
    """A class that is embedded from its own text, and from its node if it has one."""

    text: str
    node: str | None = None

    @classmethod
    def of(cls, name: str, node: str | None, definition: str) -> Self:
        return cls(f"{name}: {definition}" if definition else name, node or None)


class Wording:
    """Only with a graph of synsets are the words taken to be English."""

    def __init__(self, graph: Graph) -> None:
        self.has_synsets = has_synsets(graph)
        self.key = cache(self._key)

    def cleaned(self, phrase: str) -> str:
        """Without stray punctuation, articles and forms of "be", unless it is nothing else."""
        words = re.sub(r"[.,;:!?\"()]+(?=\s|$)|(?<!\S)[\"(]+", " ", phrase).split()
        kept = [word for word in words if not (self.has_synsets and word in synsets.FILLERS)]
        return " ".join(kept or words) or phrase

    def head(self, phrase: str) -> str:
        return (self.has_synsets and synsets.predicate_word(phrase)) or phrase.split()[0]

    def forms(self, phrase: str) -> set[str]:
        """Its words, and the verbs that they may be forms of."""
        words = set(self.cleaned(phrase).split())
        return words | set(map(synsets.base_verb, words)) if self.has_synsets else words

    def _key(self, phrase: str) -> str:
        """The same for "is wearing a" and "wears"."""
        first, *rest = self.cleaned(phrase).split(" ")
        is_verb = self.has_synsets and rest[:1] != ["of"]
        return " ".join([synsets.base_verb(first) if is_verb else first, *rest])
