"""Texts as the mean of their words' GloVe vectors."""

import re
import unicodedata
from functools import cache
from pathlib import Path

import numpy as np

from graphstore import InputError
from graphstore.files import numbered_lines, refuse_other_formats
from graphstore.progress import note, progress


def words_in(text: str) -> list[str]:
    return re.sub(r"[^a-z0-9 ]", lambda match: _in_word(match[0]), _folded(text)).split()


@cache
def _in_word(character: str) -> str:
    # Marks are no letters to `re`, but they are the vowels of Hindi and Thai.
    return character if unicodedata.category(character)[0] in "LNM" else " "


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.lower())


class Glove:
    def __init__(self, path: Path) -> None:
        self._words = _read_vectors(path)
        self._unknown = np.mean(list(self._words.values()), axis=0)

    def encode(self, texts: list[str]) -> np.ndarray:
        """A text with no known word gets the mean of the whole vocabulary."""
        return np.stack([self._mean(text) for text in texts])

    def _mean(self, text: str) -> np.ndarray:
        known = [self._words[word] for word in words_in(text) if word in self._words]
        return np.mean(known, axis=0) if known else self._unknown


def _read_vectors(path: Path) -> dict[str, np.ndarray]:
    words: dict[str, np.ndarray] = {}
    dim = stated = found = 0
    refuse_other_formats(path, "the vectors as text")
    with progress(f"Reading {path.name}", None, "words") as bar:
        for number, line in numbered_lines(path):
            # Other white space, such as a no-break space, is a word in fastText's files.
            if not (
                fields := list(filter(None, line.rstrip("\r\n").replace("\t", " ").split(" ")))
            ):
                continue
            # word2vec and fastText files open with their counts of words and dimensions.
            if not dim and len(fields) == 2 and re.fullmatch(r"\d{2,30}", "".join(fields)):
                stated, dim = map(int, fields)
                continue
            dim = dim or len(fields) - 1
            try:
                vector = np.array(fields[-dim:], np.float32)
            except ValueError:
                vector = np.empty(0, np.float32)
            # A few of GloVe's words hold spaces, but none ends in a number.
            too_long = len(fields) > dim + 1 and re.fullmatch(r"-?\d[\d.eE+-]*", fields[-dim - 1])
            if len(fields) <= dim or too_long or not vector.size or not np.isfinite(vector).all():
                expected = f"{dim} numbers" if words or stated else "its numbers"
                raise InputError(f"{path}, line {number}: expected a word and {expected}")
            # Cased files list the commonest spelling first.
            words.setdefault(_folded(" ".join(fields[:-dim])), vector)
            found += 1
            bar.update()
    if not words:
        raise InputError(f"{path}: holds no word vectors")
    if found < stated:  # No error, since people keep the head of a large file.
        note(f"{path}: has {found:,} of the {stated:,} words that it states; was it cut short?")
    return words
