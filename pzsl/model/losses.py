"""The paper's losses, summed over examples so that ranks can add theirs up."""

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


def entity_softmax(scores: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Eq. 2, over the regions that have a class: a target of -1 means none."""
    # Picking those rows out would make a GPU wait for their count.
    return functional.cross_entropy(scores, targets, ignore_index=-1, reduction="sum")
