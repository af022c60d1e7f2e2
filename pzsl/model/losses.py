"""The paper's losses, summed over examples so that ranks can add theirs up."""

import torch


def sampled_softmax(
    scores: torch.Tensor, targets: torch.Tensor, negatives: torch.Tensor
) -> torch.Tensor:
    """Eq. 6 and 7: each row's target against the columns that `negatives` marks for that row.

    The target stands in the denominator exactly once, drawn or not; left out, as Eq. 6 would
    have it, the loss has no lower bound.
    """
    rivals = negatives.scatter(1, targets[:, None], True)
    return _cross_entropy(scores.masked_fill(~rivals, -torch.inf), targets)


def entity_softmax(scores: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Eq. 2, over the regions that have a class: a target of -1 means none."""
    labelled = targets >= 0
    return _cross_entropy(scores[labelled], targets[labelled])


def _cross_entropy(scores: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return -scores.log_softmax(dim=1).gather(1, targets[:, None]).sum()
