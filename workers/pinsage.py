"""Simplified PinSage: Eq. 3 to 5 of the paper, over sampled blocks."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from graphstore import Block
from workers.dgl_blocks import sum_neighbors

NORM_EPSILON = 1e-6
_STATE_GAIN = 4


class PinSageLayer(nn.Module):
    def __init__(self, in_dim: int, out_dim: int) -> None:
        super().__init__()
        self.message = nn.Linear(in_dim, out_dim)
        self.combine = nn.Linear(out_dim + in_dim, out_dim)

    def forward(self, block: Block, states: torch.Tensor) -> torch.Tensor:
        """(num_src, in_dim) -> (num_dst, out_dim). A node is its own neighbour exactly once."""
        block = _without_self_loops(block)
        messages = self.message(states).relu_()
        counts = torch.from_numpy(np.diff(block.indptr) + 1).to(messages)
        mean = (sum_neighbors(block, messages) + messages[: block.num_dst]) / counts[:, None]
        combined = self.combine(torch.cat([mean, states[: block.num_dst]], dim=1)).relu_()
        return functional.normalize(combined, dim=1, eps=NORM_EPSILON)


class PinSage(nn.Module):
    """`layers` propagation layers, then a linear one."""

    def __init__(self, in_dim: int, dim: int, layers: int) -> None:
        super().__init__()
        dims = [in_dim, *[dim] * layers]
        propagation = [PinSageLayer(size, dim) for size in dims[:-1]]
        self.layers = nn.ModuleList(propagation)
        self.output = nn.Linear(dims[-1], dim)
        # Beside unit-length states, torch's default biases make all nodes start out alike.
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.kaiming_normal_(module.weight, nonlinearity="relu")
                nn.init.zeros_(module.bias)
        # He's scale expects inputs of unit variance; these maps read far smaller ones.
        readers = [*(layer.message for layer in propagation), self.output][1:]
        for reader in readers:
            reader.weight.data *= _STATE_GAIN

    def forward(self, blocks: Sequence[Block], inputs: torch.Tensor) -> torch.Tensor:
        """A row for each of `Sample.nodes` -> a row for each seed."""
        for layer, block in zip(self.layers, blocks, strict=True):
            inputs = layer(block, inputs)
        return self.output(inputs)


def _without_self_loops(block: Block) -> Block:
    keep = block.indices != block.destinations()
    kept_before = np.concatenate([[0], np.cumsum(keep)])
    return Block(kept_before[block.indptr], block.indices[keep], block.num_src)
