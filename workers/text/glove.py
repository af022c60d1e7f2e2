"""Texts as the mean of their words' GloVe vectors."""

import re
from pathlib import Path

import numpy as np

from graphstore import InputError
from graphstore.files import open_text
from graphstore.progress import progress


def words_in(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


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
    dim = 0
    with open_text(path) as lines, progress(f"Reading {path.name}", None, "words") as bar:
        for number, line in enumerate(lines, start=1):
            fields = re.findall(r"[^ \t\r\n]+", line) if "\t" in line else line.strip().split(" ")
            fields = [field for field in fields if field]
            # word2vec and fastText files open with their counts of words and dimensions.
            if not fields or (not dim and len(fields) == 2 and "".join(fields).isdecimal()):
                continue
            dim = dim or len(fields) - 1
            try:
                vector = np.array(fields[-dim:], np.float32)
            except ValueError:
                vector = np.empty(0, np.float32)
            # A few of GloVe's words hold spaces, but none ends in a number.
            too_long = len(fields) > dim + 1 and re.fullmatch(r"-?\d[\d.eE+-]*", fields[-dim - 1])
            if len(fields) <= dim or too_long or not vector.size or not np.isfinite(vector).all():
                expected = f"{dim} numbers" if words else "its numbers"
                raise InputError(f"{path}, line {number}: expected a word and {expected}")
            # Cased files list the commonest spelling first.
            words.setdefault(" ".join(fields[:-dim]).lower(), vector)
            bar.update()
    if not words:
        raise InputError(f"{path}: holds no word vectors")
    return words
