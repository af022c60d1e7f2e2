"""GraphSAGE with the mean aggregator: what DGL's and PyG's `SAGEConv` compute, in fewer passes."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn

from graphstore import Block
from graphstore.sampling.kernel import kernel
from workers.dgl_blocks import sum_neighbors, sum_neighbors_in_torch
from workers.linear_relu import linear_relu

_PIECE_VALUES = 1 << 20


class GraphSage(nn.Module):
    """`dims` run from the inputs' to the outputs'. A layer reads [own row, mean of neighbours]."""

    def __init__(self, *dims: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(2 * ins, outs) for ins, outs in pairwise(dims))

    def forward(
        self, blocks: Sequence[Block], inputs: Any, nodes: np.ndarray | None = None
    ) -> torch.Tensor:
        """A row for each of `Sample.nodes` -> a row for each seed.

        Given those `nodes`, `inputs` has a row for every node of the graph, and is read in place.
        """
        with warnings.catch_warnings(action="ignore"):  # That a mapped array cannot be written.
            states = torch.as_tensor(inputs)
        layers: Any = self.layers
        for layer, block in zip(layers, blocks, strict=True):
            apply = layer if layer is layers[-1] else partial(linear_relu, layer)
            pieces = [apply(both.to(layer.weight)) for both in _own_and_mean(block, states, nodes)]
            states, nodes = torch.cat(pieces) if len(pieces) > 1 else pieces[0], None
        return states


def _own_and_mean(
    block: Block, states: torch.Tensor, nodes: np.ndarray | None
) -> Iterator[torch.Tensor]:
    """Both come of one pass, as the means of twice as many bags."""
    starts, members = _bags(block.indptr, block.indices)
    if nodes is not None:
        starts, members = starts.astype(nodes.dtype), nodes.take(members)
    width = states.shape[1]
    # In pieces that stay in the processor's cache, unless each would need a whole gradient.
    in_pieces = states.is_cpu and not states.requires_grad
    step = 2 * max(1, _PIECE_VALUES // width if in_pieces else block.num_dst)
    for first in range(0, max(1, len(starts) - 1), step):
        bounds = starts[first : first + step + 1]
        bags = Block(bounds - bounds[0], members[bounds[0] : bounds[-1]], len(states))
        sums = (sum_neighbors_in_torch if in_pieces else sum_neighbors)(bags, states)
        sizes = torch.from_numpy(np.diff(bounds).clip(1)).to(sums)
        yield (sums / sizes[:, None]).view(-1, 2 * width)


@kernel
def _bags(indptr: np.ndarray, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    nodes = len(indptr) - 1
    starts = np.zeros(2 * nodes + 1, indptr.dtype)
    members = np.empty(len(indices) + nodes, indices.dtype)
    for node in range(nodes):
        members[indptr[node] + node] = node
        for edge in range(indptr[node], indptr[node + 1]):
            members[np.uint64(edge + node + 1)] = indices[np.uint64(edge)]
        starts[2 * node + 1] = indptr[node] + node + 1
        starts[2 * node + 2] = indptr[node + 1] + node + 1
    return starts, members
