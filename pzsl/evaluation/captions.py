"""How well the captioner says held-out pairs, beside the commonest phrase for their names."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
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

    def phrase_for(subject: str, object_: str) -> str:
        shares, own = defaultdict[str, float](float), counts[subject, object_]
        for alone in counts[subject, ""], counts["", object_]:
            total = alone.total()
            for phrase, count in alone.items():
                shares[phrase] += count / total
        overall = counts["", ""]
        return max(
            own or shares or overall, key=lambda p: (own[p], shares.get(p, 0), overall[p], p)
        )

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
