"""Texts as the mean of their words' GloVe vectors."""

import re
import unicodedata
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
from scipy import sparse

from workers.text.vector_file import read_word_vectors


def words_in(text: str) -> list[str]:
    return re.sub(r"[^a-z0-9 ]", lambda match: _in_word(match[0]), _folded(text)).split()


@cache
def _in_word(character: str) -> str:
    # Marks are no letters to `re`, but they are the vowels of Hindi and Thai.
    is_emoji_form = "\ufe00" <= character <= "\ufe0f"
    return character if unicodedata.category(character)[0] in "LNM" and not is_emoji_form else " "


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.lower())


class Glove:
    def __init__(self, path: Path) -> None:
        words, vectors = read_word_vectors(path)
        # Cased files list the commonest spelling first.
        self._rows = {_folded(word): row for row, word in reversed(list(enumerate(words)))}
        distinct = np.zeros((len(vectors), 1), bool)
        distinct[list(self._rows.values())] = True
        self._vectors, self._unknown = vectors, vectors.mean(axis=0, where=distinct)

    def encode(self, texts: list[str]) -> np.ndarray:
        """A text with no known word gets the mean of the whole vocabulary."""
        known = [[self._rows[w] for w in words_in(text) if w in self._rows] for text in texts]
        counts = np.array(list(map(len, known)))
        rows = np.fromiter(chain.from_iterable(known), np.int64)
        bags = np.ones(len(rows), np.float32), rows, np.append(0, counts.cumsum())
        sums = sparse.csr_array(bags, (len(texts), len(self._vectors))) @ self._vectors
        return np.where(counts[:, None], sums / counts.clip(1)[:, None].astype("f4"), self._unknown)
