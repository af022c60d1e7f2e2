"""A dataset's relationships as tokens."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from graphstore import InputError
from pzsl.data.columns import counted, places_in
from pzsl.data.dataset import Dataset

# It closes each part of a sentence, and is also the decoder's first word.
END = 0
MOST_WORDS, MOST_WORDS_A_PART = 10_000, 6


class Vocabulary(NamedTuple):
    """A sentence has one part, the predicate's phrase, or the subject and the object as well."""

    words: list[str]
    parts: int
    # So many, from the first, may stand in a phrase. A name may hold an unseen predicate's word.
    phrase_words: int

    def texts(self, tokens: Sequence[int]) -> list[str]:
        text = " ".join(self.words[token] if token else "\n" for token in tokens)
        return [part.strip() for part in text.split("\n")[: self.parts]]


class Sentences:
    """Entity names are said only `with_names`, since without pixels they are the input."""

    def __init__(self, dataset: Dataset, with_names: bool) -> None:
        triplets, rows = dataset.triplets, dataset.rows("train")
        texts, own = triplets.phrases, triplets.phrase[:, None]
        if with_names:
            subject, object_ = (triplets.name + len(texts)).T
            texts, own = texts + triplets.names, np.column_stack([subject, own, object_])
        leaking = [leak["phrase"] for leak in dataset.manifest["leaks"]]
        rows = rows[places_in(leaking, triplets.phrases)[triplets.phrase[rows]] < 0]

        counts, split = Counter[str](), [text.split() for text in texts]
        for number, count in (+counted(list(range(len(texts))), own[rows])).items():
            counts.update(dict.fromkeys(split[number], count))
        common = sorted(counts, key=lambda word: (-counts[word], word))[:MOST_WORDS]
        in_phrases = {word for each in np.unique(triplets.phrase[rows]) for word in split[each]}
        words = ["", *sorted(common, key=lambda word: word not in in_phrases)]
        token = {word: number for number, word in enumerate(words)}
        self._tokens = [[*(token.get(word, -1) for word in each), END] for each in split]
        can_say = [
            1 < len(each) <= MOST_WORDS_A_PART + 1 and -1 not in each for each in self._tokens
        ]
        self.vocabulary = Vocabulary(words, own.shape[1], 1 + len(in_phrases & token.keys()))
        self._own = own
        self.rows = rows[np.array(can_say)[own[rows]].all(axis=1)]
        if not len(self.rows):
            raise InputError(f"{dataset.folder}: has no training triplet that a caption could say")

    def tokens(self, rows: np.ndarray) -> np.ndarray:
        """(rows, longest), padded with -1."""
        sentences = [[*chain(*map(self._tokens.__getitem__, each))] for each in self._own[rows]]
        padded = np.full((len(rows), max(map(len, sentences))), -1)
        for row, sentence in zip(padded, sentences, strict=True):
            row[: len(sentence)] = sentence
        return padded
