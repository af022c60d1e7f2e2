"""NLTK's WordNet reader, made to give the same names from every copy of WordNet 3.0."""

import io
import warnings
from functools import cache, cached_property
from typing import Any

from nltk.corpus.reader.wordnet import WordNetCorpusReader, WordNetError

from graphstore.errors import InputError
from graphstore.sources.wordnet_files import locate_wordnet

# The lexicographer files, in the order of their numbers: see lexnames(5WN).
_LEXICOGRAPHER_FILES = [
    f"{part}.{topic}"
    for part, topics in (
        ("adj", "all pert"),
        ("adv", "all"),
        (
            "noun",
            "Tops act animal artifact attribute body cognition communication event feeling food "
            "group location motive object person phenomenon plant possession process quantity "
            "relation shape state substance time",
        ),
        (
            "verb",
            "body change cognition communication competition consumption contact creation emotion "
            "motion perception possession social stative weather",
        ),
        ("adj", "ppl"),
    )
    for topic in topics.split()
]


class _Reader(WordNetCorpusReader):
    def open(self, file: str) -> Any:
        if file == "lexnames":  # Debian's package leaves this file out.
            return io.StringIO(
                "".join(f"{i} {name} 0\n" for i, name in enumerate(_LEXICOGRAPHER_FILES))
            )
        # Its files are ASCII, and NLTK's own stream takes longer to read them than to parse them.
        with self._root.join(file).open() as stream:
            return io.StringIO(stream.read().decode("latin-1"))

    def lemma_count(self, lemma: Any) -> int:
        return self._tag_counts.get(lemma.key(), 0)

    @cached_property
    def _tag_counts(self) -> dict[str, int]:
        return {key: int(count) for key, _, count in map(str.split, self.open("cntlist.rev"))}

    def map_wn(self, version: str = "wordnet") -> None:
        """No mapping between versions, which would load a second corpus."""

    def _load_lemma_pos_offset_map(self) -> None:
        # Recent NLTK numbers satellite adjectives apart from the others. Visual Genome and
        # WN18RR use WordNet's own sense numbers, which count them together.
        super()._load_lemma_pos_offset_map()
        for offsets in self._lemma_pos_offset_map.values():
            if "a" in offsets:
                offsets["s"] = offsets["a"]


@cache
def read_wordnet() -> WordNetCorpusReader:
    root = locate_wordnet()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The multilingual functions")
            reader = _Reader(root, None)
    except WordNetError as error:
        raise InputError(f"{root}: {error}") from None
    if reader.get_version() != "3.0":
        raise InputError(f"{root}: holds WordNet {reader.get_version()}, but 3.0 is needed")
    return reader
