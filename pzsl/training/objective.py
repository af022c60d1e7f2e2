"""One rank's share of a step's loss (Eq. 1)."""

import torch
from torch import nn

from cluster.rank import Rank
from pzsl.model.losses import entity_softmax, hinge, literal_softmax, sampled_softmax, warp
from pzsl.model.network import Embeddings
from pzsl.training.config import Config
from pzsl.training.steps import Step


def step_loss(model: nn.Module, step: Step, rank: Rank, config: Config) -> torch.Tensor:
    """Its mean over the ranks is the global batch's loss. Scores are always float32."""
    with rank.autocast(config.precision):
        embedded, caption_loss = model(step.pairs, step.predicates, step.entities, step.lesson)
    pairs, regions, *labels = (each.float() for each in embedded)
    predicates, entities = step.label_counts
    totals = predicates, entities, predicates if config.text_match else 0
    whole = Embeddings(pairs, regions, *rank.gather_each(labels, totals))
    predicate_loss = _predicate_loss(whole.predicate_scores(config.text_match), step, config)
    entity_loss = entity_softmax(regions.flatten(0, 1) @ whole.entities.T, step.true_entities)
    return (predicate_loss + entity_loss / 2 + caption_loss) * (rank.count / step.global_pairs)


def _predicate_loss(scores: torch.Tensor, step: Step, config: Config) -> torch.Tensor:
    if config.loss == "adjusted" or config.has_hierarchy:
        scores = scores + step.log_shares
    if step.outputs and step.evidence:
        return step.outputs.loss(scores, step.evidence, config.vagueness)
    truth = step.true_predicates, step.negatives
    match config.loss:
        case "literal":
            return literal_softmax(scores, *truth)
        case "warp":
            return warp(scores, *truth, config.margin)
        case "hinge":
            return hinge(scores, *truth, config.margin)
    return sampled_softmax(scores, *truth)
