"""Scheduled sampling (Bengio et al. 2015): how likely the decoder is to be fed the true word."""

import math
from typing import Literal

Decay = Literal["none", "linear", "exponential", "inverse-sigmoid"]


def truth_at(step: float, decay: Decay, steps: int, final: float) -> float:
    """Each decay's constant is the one that brings it to `final` after `steps`."""
    if decay == "none" or final == 1:
        return 1.0
    if decay == "linear":
        return max(final, 1 - (1 - final) * step / steps)
    if decay == "exponential":
        return final ** (step / steps)
    from scipy.special import lambertw

    k = steps / lambertw(steps * (1 - final) / final).real
    return k / (k + math.exp(step / k))
