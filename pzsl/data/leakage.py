"""The audit of a split: is an unseen predicate's word in training, under another label?"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pzsl.data.nodes import SYNSET
from pzsl.data.phrases import Wording
from pzsl.data.triplet_file import Triplets


class Leak(NamedTuple):
    unseen: str
    word: str
    phrase: str
    seen: str
    triplets: int


def find_leaks(
    triplets: Triplets, is_training: np.ndarray, unseen: Iterable[str], wording: Wording
) -> list[Leak]:
    """The largest first. A predicate's word is its synset's, or its commonest phrase's head."""
    pairs = triplets.predicate * len(triplets.phrases) + triplets.phrase

    def counted(rows: np.ndarray) -> Iterable[tuple[str, str, int]]:
        for pair, count in zip(*np.unique(rows, return_counts=True), strict=True):
            predicate, phrase = divmod(pair, len(triplets.phrases))
            yield triplets.predicates[predicate], triplets.phrases[phrase], int(count)

    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for predicate, phrase, count in counted(pairs):
        spellings[predicate][phrase] = count
    in_training = defaultdict(list)
    for predicate, phrase, count in counted(pairs[is_training]):
        for word in wording.forms(phrase):
            in_training[word].append((phrase, predicate, count))

    leaks: dict[object, Leak] = {}
    for name in unseen:
        commonest = spellings[name].most_common(1)[0][0]
        words = {match[1] for match in [SYNSET.fullmatch(name)] if match}
        if not words & wording.forms(commonest):
            words.add(wording.head(commonest))
        for word in sorted(words):
            leaks |= {(name, each): Leak(name, word, *each) for each in in_training[word]}
    return sorted(leaks.values(), key=lambda leak: (-leak.triplets, leak))
