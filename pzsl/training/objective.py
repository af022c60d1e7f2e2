"""One rank's share of a step's loss (Eq. 1)."""

from collections.abc import Iterable, Iterator
from itertools import tee

import numpy as np
import torch
from torch import nn

from cluster.rank import Rank
from graphstore import derive_seed
from pzsl.model.losses import entity_softmax, sampled_softmax
from pzsl.training.batches import Batch, Batches
from pzsl.training.inputs import Inputs
from workers.sampler import Request, Sampler


def step_losses(
    model: nn.Module, inputs: Inputs, sampler: Sampler, rank: Rank, steps: Iterable[int]
) -> Iterator[torch.Tensor]:
    """A loss for each step, whose mean over the ranks is the global batch's.

    Ranks split the labels as well as the pairs. A node draws the same neighbours in any
    company, so the split changes no embedding.
    """
    dataset = inputs.dataset
    batches = Batches(dataset, inputs.run.config)
    current, ahead = tee(batches[step] for step in steps)
    samples = sampler.map(request for batch in ahead for request in _requests(batch, inputs, rank))

    def on_device(array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(rank.device)

    for batch in current:
        rows = rank.share(batch.rows)
        subgraphs = inputs.subgraph(next(samples)), inputs.subgraph(next(samples))
        embedded = model(inputs.pairs(rows), *subgraphs)
        predicates = rank.gather(embedded.predicates, len(batch.predicates))
        entities = rank.gather(embedded.entities, len(dataset.entities))
        predicate_loss = sampled_softmax(
            embedded.pairs @ predicates.T,
            on_device(batch.predicates.searchsorted(dataset.predicate[rows])),
            on_device(batches.negatives_for(rows, batch)),
        )
        entity_loss = entity_softmax(
            embedded.regions.flatten(0, 1) @ entities.T, on_device(dataset.entity[rows].ravel())
        )
        yield (predicate_loss + entity_loss / 2) * (rank.count / len(batch.rows))


def _requests(batch: Batch, inputs: Inputs, rank: Rank) -> Iterator[Request]:
    config = inputs.run.config
    labels = {
        "predicates": inputs.predicate_nodes[batch.predicates],
        "entities": inputs.entity_nodes,
    }
    for kind, nodes in labels.items():
        seed = derive_seed(config.seed, kind, batch.step)
        yield Request(rank.share(nodes), config.fanouts, seed)
