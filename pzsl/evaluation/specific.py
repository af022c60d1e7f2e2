"""How often a hierarchy's most specific confident answers are given, and are right."""

import numpy as np
from scipy import sparse

from pzsl.evaluation.rankings import parts
from pzsl.model.trained import TrainedModel
from pzsl.training.inputs import Inputs

CONFIDENCES = (0.3, 0.5, 0.8)


def specific_scores(model: TrainedModel, inputs: Inputs) -> dict[str, dict[str, float | None]]:
    """An answer is right if it is one of its test pair's predicates, or lies above one."""
    dataset, graph = inputs.dataset, inputs.hex_graph
    assert graph
    outputs = inputs.run.outputs(graph, model.seen_biases)
    implies = sparse.csr_array(graph.implies[: len(dataset.predicates)])
    truths, rows = dataset.true_of_pairs("test") @ implies, dataset.one_row_a_pair("test")
    counts = np.zeros((len(CONFIDENCES), 3), int)
    for part in parts(rows):
        chances = outputs.probabilities(model.scores(inputs.pairs(part), inputs.names(part))[0])
        true = truths[dataset.pair[part]].toarray()
        for total, confidence in zip(counts, CONFIDENCES, strict=True):
            answers = graph.most_specific(chances >= confidence)
            total += answers.any(axis=1).sum(), answers.sum(), (answers & true).sum()
    return {
        str(confidence): {
            "answered": 100 * answered / len(rows),
            "right": 100 * right / answers if answers else None,
        }
        for confidence, (answered, answers, right) in zip(CONFIDENCES, counts.tolist(), strict=True)
    }
