"""How well the captioner says held-out pairs, beside the commonest phrase for their names."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import zip_longest

import numpy as np

from pzsl.evaluation.rankings import parts
from pzsl.model.trained import TrainedModel
from pzsl.training.inputs import Inputs

# The subject, the predicate's phrase and the object.
Caption = Sequence[str]


def caption_scores(model: TrainedModel, inputs: Inputs) -> dict[str, dict[str, float]]:
    """Each test pair counts once, and any of its relationships is right."""
    assert inputs.sentences
    dataset, truths = inputs.dataset, defaultdict(list)
    rows = dataset.rows("test")
    for pair, caption in zip(dataset.pair[rows].tolist(), _captions(inputs, rows), strict=True):
        truths[pair].append(caption)
    rows = dataset.one_row_a_pair("test")
    said = [each for part in parts(rows) for each in model.describe(inputs.pairs(part))]
    names, commonest = inputs.names(rows), _commonest(_captions(inputs, inputs.sentences.rows))
    found = {
        "model": [
            (subject or own[0], phrase, object_ or own[1])
            for (subject, phrase, object_), own in zip(said, names, strict=True)
        ],
        "most_frequent": [(s, commonest(s, o), o) for s, o in names],
    }
    return {name: _scores(each, list(truths.values())) for name, each in found.items()}


def _captions(inputs: Inputs, rows: np.ndarray) -> list[Caption]:
    triplets = inputs.dataset.triplets
    phrases = map(triplets.phrases.__getitem__, triplets.phrase[rows])
    return [(s, phrase, o) for (s, o), phrase in zip(inputs.names(rows), phrases, strict=True)]


def _commonest(captions: list[Caption]) -> Callable[[str, str], str]:
    """For names that training never paired, it goes by the shares of each name alone."""
    counts = defaultdict[tuple[str, str], Counter[str]](Counter)
    for subject, phrase, object_ in captions:
        for key in (subject, object_), (subject, ""), ("", object_), ("", ""):
            counts[key][phrase] += 1

    overall, totals = counts["", ""], {key: each.total() for key, each in counts.items()}

    @cache
    def best_of(key: tuple[str, str]) -> str:
        return max(counts[key] or overall, key=lambda p: (counts[key][p], overall[p], p))

    @cache
    def phrase_for(subject: str, object_: str) -> str:
        own = counts[subject, object_]
        rarer, commoner = alone = sorted(
            [(subject, ""), ("", object_)], key=lambda k: len(counts[k])
        )

        def merit(phrase: str) -> tuple[int, float, int, str]:
            share = sum(counts[key][phrase] / totals.get(key, 1) for key in alone)
            return own[phrase], share, overall[phrase], phrase

        # Of the phrases that only the commoner name has, none can beat its best.
        return max(own or [*counts[rarer], best_of(commoner)], key=merit)

    return phrase_for


def _scores(said: Sequence[Caption], truths: list[list[Caption]]) -> dict[str, float]:
    from sacrebleu.metrics import BLEU

    exact = [
        any(own[1] == true[1] for true in each) for own, each in zip(said, truths, strict=True)
    ]
    references = list(zip_longest(*(map(" ".join, each) for each in truths)))
    # Many sentences have only three words, and so no 4-gram.
    bleu = BLEU(tokenize="none", force=True, max_ngram_order=3).corpus_score(
        list(map(" ".join, said)), references
    )
    return {"exact": 100 * float(np.mean(exact)), "bleu": bleu.score}
