"""Dropout that depends on the seed, the step and the example, and never on the rank."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cluster.rank import Rank
from graphstore import derive_seed

_MASKS = 1 << 20


class Dropout:
    """Each mask is a window on one long draw, so that a rank draws little more than its own."""

    def __init__(self, rate: float, shape: tuple[int, ...], seed: int) -> None:
        self._shape, self._seed, width = shape, seed, math.prod(shape)
        draws = np.random.default_rng(derive_seed(seed, "masks")).random(_MASKS + width)
        self._masks = sliding_window_view((draws >= rate) / np.float32(1 - rate), width)

    def kept(self, step: int, examples: int, rank: Rank) -> np.ndarray:
        """Factors for this rank's share of the global batch's `examples`."""
        random = np.random.default_rng(derive_seed(self._seed, "dropout", step))
        return self._masks[rank.share(random.integers(_MASKS, size=examples))].reshape(
            -1, *self._shape
        )
