"""ConSE(T): a pair stands for the mean of its likeliest seen labels' vectors."""

import torch
from torch.nn import functional

from pzsl.model.visual import SCORE_SCALE


def conse_weights(seen_scores: torch.Tensor, top: int) -> torch.Tensor:
    """(pairs, seen): the `top` probabilities, rescaled to sum to one."""
    best, places = seen_scores.topk(min(top, seen_scores.shape[1]))
    return torch.zeros_like(seen_scores).scatter(1, places, best.softmax(1))


def conse_scores(weights: torch.Tensor, meanings: torch.Tensor) -> torch.Tensor:
    """(pairs, labels). `meanings` are unit vectors, the seen labels' first."""
    return SCORE_SCALE * functional.normalize(weights @ meanings[: weights.shape[1]]) @ meanings.T


def conse_shares(
    weights: torch.Tensor, meanings: torch.Tensor, labels: torch.Tensor
) -> torch.Tensor:
    """(pairs, seen): each seen label's share of what speaks for that pair's label."""
    terms = weights * (meanings[labels] @ meanings[: weights.shape[1]].T)
    return functional.normalize(terms.relu(), p=1)
