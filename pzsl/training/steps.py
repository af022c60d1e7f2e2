"""What one rank is fed at each step."""

from collections.abc import Iterable, Iterator
from itertools import tee
from typing import Any, NamedTuple

import numpy as np

from cluster.rank import Rank
from graphstore import derive_seed
from pzsl.captions.decoder import Lesson
from pzsl.hex.outputs import Evidence, Outputs
from pzsl.model.labels import Labels, Subgraph
from pzsl.model.visual import PairInputs
from pzsl.training.batches import Batch, Batches
from pzsl.training.dropout import Dropout
from pzsl.training.inputs import Inputs
from pzsl.training.lessons import lesson_at
from workers.sampler import Request, Sampler


class Step(NamedTuple):
    """This rank's pairs and labels. Targets number the labels of all the ranks together."""

    pairs: PairInputs
    predicates: Subgraph
    entities: Subgraph
    true_predicates: Any
    negatives: Any
    log_shares: Any
    true_entities: Any
    label_counts: tuple[int, int]
    global_pairs: int
    # With a hierarchy.
    outputs: Outputs | None
    evidence: Evidence | None
    lesson: Lesson | None


def rank_steps(
    inputs: Inputs, sampler: Sampler, rank: Rank, numbers: Iterable[int]
) -> Iterator[Step]:
    """Ranks split the labels as well as the pairs.

    A node draws the same neighbours in any company, so the split changes no embedding.
    """
    dataset, config = inputs.dataset, inputs.run.config
    batches, outputs = Batches(dataset, config, len(inputs.run.coarse)), None
    # Logit adjustment: up to a constant, the log of each predicate's share of the batches.
    log_shares = (1 - config.balance) * inputs.log_counts.astype(np.float32)
    if inputs.hex_graph:
        graph = inputs.hex_graph.among(batches.trained)
        outputs = inputs.run.outputs(graph, log_shares[: dataset.num_seen])
    dropout = Dropout(config.dropout, inputs.pair_shape, config.seed)
    current, ahead = tee(batches[step] for step in numbers)
    samples = sampler.map(request for batch in ahead for request in _requests(batch, inputs, rank))
    for batch in current:
        rows, (predicates, entities) = rank.share(batch.rows), _labels(batch, inputs, rank)
        kept = dropout.kept(batch.step, len(batch.rows), rank) if config.dropout else None
        yield Step(
            pairs=inputs.pairs(rows)._replace(kept=kept),
            predicates=inputs.subgraph(next(samples), predicates),
            entities=inputs.subgraph(next(samples), entities),
            true_predicates=batch.predicates.searchsorted(dataset.predicate[rows]),
            negatives=None if outputs else batches.negatives_for(rows, batch),
            log_shares=log_shares[batch.predicates],
            true_entities=dataset.entity[rows].ravel(),
            label_counts=(len(batch.predicates), len(dataset.entities)),
            global_pairs=len(batch.rows),
            outputs=outputs,
            evidence=outputs.evidence(batches.true_for(rows, batch)) if outputs else None,
            lesson=lesson_at(batch.step, inputs, dropout, len(batch.rows), rank),
        )


def _labels(batch: Batch, inputs: Inputs, rank: Rank) -> tuple[Labels, Labels]:
    predicates, entities = rank.share(batch.predicates), np.arange(len(inputs.entities.nodes))
    return inputs.predicates.chosen(predicates), inputs.entities.chosen(rank.share(entities))


def _requests(batch: Batch, inputs: Inputs, rank: Rank) -> Iterator[Request]:
    config = inputs.run.config
    for kind, labels in zip(("predicates", "entities"), _labels(batch, inputs, rank), strict=True):
        yield Request(labels.seeds, config.fanouts, derive_seed(config.seed, kind, batch.step))
