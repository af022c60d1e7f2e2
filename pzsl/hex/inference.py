"""Exact inference, where P(y) is proportional to exp(scores . y) over the legal states y."""

import math
from typing import Any

import numpy as np
import torch

from graphstore.sampling.kernel import kernel
from pzsl.hex.graph import HexGraph
from pzsl.hex.junction import junction_tree

# A state this far below the best of its sum changes no digit of a float64.
_NEGLIGIBLE = 50.0


class Inference:
    """Scores are (examples, labels). The sums run on the CPU, in float64, wherever those are."""

    def __init__(self, graph: HexGraph) -> None:
        self.tree = junction_tree(graph)

    def log_partition(self, scores: torch.Tensor) -> torch.Tensor:
        """Log Z for each example. Its gradient is the marginals."""
        return _LogPartition.apply(scores, self)

    def marginals(self, scores: torch.Tensor) -> torch.Tensor:
        return self.propagate(scores)[1]

    def log_clamped(
        self, scores: torch.Tensor, on: torch.Tensor, off: torch.Tensor
    ) -> torch.Tensor:
        """Log Z over the states that agree with the masks, of which there must be one."""
        # So large a push that all the other states together are negligible.
        push = (scores.detach().double().abs() + math.log(2)).sum(dim=1) + _NEGLIGIBLE
        pushed = scores + push[:, None] * (on.double() - off.double())
        return (self.log_partition(pushed) - push * on.sum(dim=1)).to(scores)

    def propagate(self, scores: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        rows = scores.detach().to("cpu", torch.float64).contiguous().numpy()
        log_z, marginals = _propagate(rows, *self.tree)
        return torch.from_numpy(log_z).to(scores), torch.from_numpy(marginals).to(scores)


class _LogPartition(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, scores: torch.Tensor, inference: Inference) -> torch.Tensor:
        log_z, context.marginals = inference.propagate(scores)
        return log_z

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        return gradients[0][:, None] * context.marginals, None


@kernel
def _propagate(
    scores: np.ndarray,
    messages: np.ndarray,
    states: np.ndarray,
    terms: np.ndarray,
    slots: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Sum-product: messages go up the tree, and probabilities come down."""
    count = scores.shape[1]
    log_z, marginals = np.zeros(len(scores)), np.empty_like(scores)
    values, chances = np.empty((2, count + len(states) - 1))
    weights, totals = np.empty(len(terms) - 1), np.empty(len(states) - 1)
    for example in range(len(scores)):
        values[:count] = scores[example]
        for clique in range(len(messages) - 1):
            all_off = 0.0
            for message in range(messages[clique], messages[clique + 1]):
                best, total = -np.inf, 0.0
                for state in range(states[message], states[message + 1]):
                    score = 0.0
                    for term in range(terms[state], terms[state + 1]):
                        score += values[slots[term]]
                    weights[state], best = score, max(best, score)
                for state in range(states[message], states[message + 1]):
                    gap = best - weights[state]
                    weights[state] = 0.0 if gap > _NEGLIGIBLE else math.exp(-gap) if gap else 1.0
                    total += weights[state]
                value = best if total == 1 else best + math.log(total)
                if message == messages[clique]:
                    all_off = value
                values[count + message], totals[message] = value - all_off, total
            log_z[example] += all_off

        chances[:] = 0
        for clique in range(len(messages) - 2, -1, -1):
            first = count + messages[clique]
            chances[first] = max(0.0, 1 - chances[first + 1 : count + messages[clique + 1]].sum())
            for message in range(messages[clique], messages[clique + 1]):
                share = chances[count + message] / totals[message]
                if share > 0:
                    for state in range(states[message], states[message + 1]):
                        if weights[state] > 0:
                            for term in range(terms[state], terms[state + 1]):
                                chances[slots[term]] += share * weights[state]
        marginals[example] = chances[:count]
    return log_z, marginals
