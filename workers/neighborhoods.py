"""A block as the GCN averages over it: each node is its own neighbour exactly once."""

from typing import Any, NamedTuple, Self

import numpy as np
import torch

from graphstore import Block
from graphstore.sampling.kernel import kernel
from workers.dgl_blocks import sum_neighbors

_NO_SHARES = np.empty(0, np.float32)


class Neighborhoods(NamedTuple):
    """Arrays, or the tensors that `Rank.feed` makes of them."""

    indptr: Any
    indices: Any
    shares: Any
    # (num_dst, 1): each node's neighbours, counted or weighed.
    totals: Any

    @classmethod
    def of(cls, block: Block, shares: np.ndarray | None = None) -> Self:
        """`shares` weigh the block's edges in the mean. A node's own share is 1."""
        given = _NO_SHARES if shares is None else shares
        indptr, indices, kept, totals = _with_own(block.indptr, block.indices, given)
        return cls(indptr, indices, kept if len(given) else None, totals[:, None])

    def mean(self, messages: torch.Tensor) -> torch.Tensor:
        """(num_src, D) -> (num_dst, D)."""
        return sum_neighbors(self, messages, self.shares) / torch.as_tensor(self.totals).to(
            messages
        )


@kernel
def _with_own(
    indptr: np.ndarray, indices: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    nodes, weighed = len(indptr) - 1, len(shares) > 0
    starts, sources = (
        np.zeros(nodes + 1, indptr.dtype),
        np.empty(len(indices) + nodes, indices.dtype),
    )
    kept, totals = np.ones(len(sources) * weighed, np.float32), np.empty(nodes, np.float32)
    end = 0
    for node in range(nodes):
        sources[end], total = node, 1.0
        end += 1
        for edge in range(indptr[node], indptr[node + 1]):
            source = indices[np.uint64(edge)]
            if source != node:
                sources[np.uint64(end)] = source
                if weighed:
                    kept[np.uint64(end)] = shares[np.uint64(edge)]
                total += shares[np.uint64(edge)] if weighed else 1.0
                end += 1
        starts[node + 1] = end
        totals[node] = total
    return starts, sources[:end], kept[:end], totals
