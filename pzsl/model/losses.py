"""The losses, summed over examples so that ranks can add theirs up."""

import numpy as np
import torch
from torch.nn import functional


def sampled_softmax(
    scores: torch.Tensor, targets: torch.Tensor, negatives: torch.Tensor
) -> torch.Tensor:
    """Eq. 6 and 7: each row's target against the columns that `negatives` marks for that row.

    The target stands in the denominator exactly once, drawn or not; left out, as Eq. 6 would
    have it, the loss has no lower bound.
    """
    rivals = negatives.scatter(1, targets[:, None], True)
    return functional.cross_entropy(scores.where(rivals, -torch.inf), targets, reduction="sum")


def literal_softmax(
    scores: torch.Tensor, targets: torch.Tensor, negatives: torch.Tensor
) -> torch.Tensor:
    """Eq. 6 as printed: the denominator is the draw alone, with or without the target."""
    totals = scores.where(negatives, -torch.inf).logsumexp(dim=1, keepdim=True)
    return (totals - scores.gather(1, targets[:, None])).sum()


def hinge(
    scores: torch.Tensor, targets: torch.Tensor, negatives: torch.Tensor, margin: float
) -> torch.Tensor:
    """DeViSE's: by how much each negative comes within `margin` of the target."""
    return _violations(scores, targets, negatives, margin).sum()


def warp(
    scores: torch.Tensor, targets: torch.Tensor, negatives: torch.Tensor, margin: float
) -> torch.Tensor:
    """Wsabie's: the mean violation, times the harmonic number of how many there are.

    The original estimates this by drawing negatives. With every score at hand, it is exact.
    """
    violations = _violations(scores, targets, negatives, margin)
    counts = (violations > 0).sum(dim=1).to(scores)
    harmonic = torch.special.digamma(counts + 1) + np.euler_gamma
    return (harmonic * violations.sum(dim=1) / counts.clamp(min=1)).sum()


def _violations(
    scores: torch.Tensor, targets: torch.Tensor, negatives: torch.Tensor, margin: float
) -> torch.Tensor:
    rivals = negatives.scatter(1, targets[:, None], False)
    return (margin + scores - scores.gather(1, targets[:, None])).relu() * rivals


def entity_softmax(scores: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Eq. 2, over the regions that have a class: a target of -1 means none."""
    # Picking those rows out would make a GPU wait for their count.
    return functional.cross_entropy(scores, targets, ignore_index=-1, reduction="sum")
