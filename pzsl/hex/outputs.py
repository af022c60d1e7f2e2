"""From a network's predicate scores to a loss and to probabilities that obey a HEX graph."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse

from pzsl.hex.graph import HexGraph
from pzsl.hex.inference import Inference

# Below this, rounding decides a marginal.
_LEAST_PROBABILITY = 1e-12


class Evidence(NamedTuple):
    """(pairs, labels) masks. A label in none of them is left to inference."""

    on: Any
    off: Any
    # Under a label that was given: it may be on, and the annotator not have said so.
    finer: Any


class Outputs:
    """The network scores the state in which a label is on with its ancestors, and no other.

    So a score means what it does under a softmax, and labels can join the graph after training.
    If `independent`, each label is a logistic output instead.
    """

    def __init__(self, graph: HexGraph, independent: bool, seen_biases: np.ndarray) -> None:
        self.graph, self._implies = graph, sparse.csr_array(graph.implies)
        inferred = HexGraph.of(graph.labels, {}) if independent else graph
        self._inference, self._is_coherent = Inference(inferred), not independent
        self._to_own = _inverse(inferred)
        # With no scores but their biases, the seen labels together are as likely as none.
        self._level = -float(np.logaddexp.reduce(seen_biases))

    def evidence(self, given: sparse.csr_array) -> Evidence:
        """`given` marks each pair's labels. What neither they nor a finer one imply is off."""
        implies = self._implies
        on, under = (given @ implies).toarray(), given @ implies.T
        return Evidence(on, ~(under @ implies).toarray(), under.toarray() & ~on)

    def loss(self, scores: torch.Tensor, evidence: Evidence, vagueness: float) -> torch.Tensor:
        """Log Z less log Z with the evidence clamped, summed over the pairs."""
        own, (on, off, finer) = self._own_scores(scores), evidence
        clamped = self._inference.log_clamped(own + math.log(vagueness) * finer, on, off)
        return (self._inference.log_partition(own) - clamped).sum()

    def probabilities(self, scores: torch.Tensor) -> np.ndarray:
        found = self._inference.marginals(self._own_scores(scores.double())).cpu().numpy()
        found = found.clip(_LEAST_PROBABILITY, 1)
        if self._is_coherent:  # Not even rounding may put a label above its ancestor.
            under, above = self._implies.nonzero()
            np.maximum.at(found.T, above, found.T[under])
        return found

    def _own_scores(self, scores: torch.Tensor) -> torch.Tensor:
        """What each label adds to its ancestors' sum."""
        return torch.sparse.mm(self._to_own.to(scores), (scores + self._level).T).T


def _inverse(graph: HexGraph) -> torch.Tensor:
    """Of `implies`, as a sparse tensor: a label's row is its own less its ancestors' rows."""
    inverse, under = np.eye(len(graph.labels), dtype=np.float32), graph.under
    for label in np.argsort(np.diff(under.indptr), kind="stable"):
        inverse[label] -= inverse[under.indices[under.indptr[label] : under.indptr[label + 1]]].sum(
            0
        )
    return torch.from_numpy(inverse).to_sparse()
