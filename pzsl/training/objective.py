"""One rank's share of a step's loss (Eq. 1)."""

import torch
from torch import nn

from cluster.rank import Rank
from pzsl.model.losses import entity_softmax, literal_softmax, sampled_softmax
from pzsl.training.config import Config
from pzsl.training.steps import Step


def step_loss(model: nn.Module, step: Step, rank: Rank, config: Config) -> torch.Tensor:
    """Its mean over the ranks is the global batch's loss. Scores are always float32."""
    with rank.autocast(config.precision):
        embedded = model(step.pairs, step.predicates, step.entities)
    pairs, regions, predicates, entities = (each.float() for each in embedded)
    predicates, entities = rank.gather_each([predicates, entities], step.label_counts)
    softmax = literal_softmax if config.loss == "literal" else sampled_softmax
    predicate_loss = softmax(pairs @ predicates.T, step.true_predicates, step.negatives)
    entity_loss = entity_softmax(regions.flatten(0, 1) @ entities.T, step.true_entities)
    return (predicate_loss + entity_loss / 2) * (rank.count / step.global_pairs)
