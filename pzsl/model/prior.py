"""How common a predicate that training never showed is likely to be."""

import math
from typing import NamedTuple, Self

import numpy as np

from graphstore import Graph
from graphstore.sources import USAGE


def log_usage(graph: Graph | None, nodes: np.ndarray) -> np.ndarray:
    """NaN for a label with no node, and where the store does not count them."""
    usage = np.full(len(nodes), np.nan)
    if graph is not None and USAGE in graph.feature_names:
        features = graph.features(USAGE)
        counts = features[nodes[nodes >= 0]].reshape(-1, math.prod(features.shape[1:]))
        usage[nodes >= 0] = np.log1p(counts.clip(0).sum(axis=1))
    return usage


class UnseenBias(NamedTuple):
    """What is added to the score of an unseen label: a line in its log usage."""

    offset: float
    slope: float
    mean_usage: float

    @classmethod
    def fitted(cls, usage: np.ndarray, biases: np.ndarray) -> Self:
        """By ridge regression on the seen labels, whose `biases` have a mean of zero."""
        mean = float(np.nansum(usage) / max(1, np.isfinite(usage).sum()))
        centred = np.nan_to_num(usage - mean)
        return cls(0.0, float(centred @ biases / (centred @ centred + 1)), mean)

    def __call__(self, usage: np.ndarray) -> np.ndarray:
        return self.offset + self.slope * np.nan_to_num(usage - self.mean_usage)
