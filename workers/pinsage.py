"""Simplified PinSage: Eq. 3 to 5 of the paper, over sampled blocks."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from graphstore import Block, Graph, InputError, Sample
from graphstore.sampling.plan import Fanout
from workers.inference import Layer, infer
from workers.linear_relu import linear_relu
from workers.neighborhoods import Neighborhoods
from workers.sampler import Sampler

NORM_EPSILON = 1e-6
_STATE_GAIN = 4


class PinSageLayer(nn.Module):
    def __init__(self, in_dim: int, out_dim: int) -> None:
        super().__init__()
        self.message = nn.Linear(in_dim, out_dim)
        self.combine = nn.Linear(out_dim + in_dim, out_dim)

    def forward(self, block: Block | Neighborhoods, states: torch.Tensor) -> torch.Tensor:
        """(num_src, in_dim) -> (num_dst, out_dim)."""
        around = Neighborhoods.of(block) if isinstance(block, Block) else block
        return self.update(around, self.send(states), states[: len(around.totals)])

    def send(self, states: torch.Tensor) -> torch.Tensor:
        return linear_relu(self.message, states)

    def update(
        self, around: Neighborhoods, messages: torch.Tensor, own: torch.Tensor
    ) -> torch.Tensor:
        combined = linear_relu(self.combine, around.mean(messages), own)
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

    def forward(
        self, blocks: Sequence[Block | Neighborhoods], inputs: torch.Tensor
    ) -> torch.Tensor:
        """A row for each of `Sample.nodes` -> a row for each seed."""
        for layer, block in zip(self.layers, blocks, strict=True):
            inputs = layer(block, inputs)
        return self.output(inputs)

    @torch.inference_mode()
    def infer(
        self,
        graph: Graph | Sampler,
        inputs: Any,
        nodes: Any = None,
        fanouts: Sequence[Fanout] | None = None,
        **settings: Any,
    ) -> np.ndarray:
        """Embeddings over all neighbours, layer by layer: see `workers.infer`.

        Where training had a fan-out for each edge type, each type keeps the share that it had.
        """
        hops = [-1] * len(self.layers) if fanouts is None else list(fanouts)
        if len(hops) != len(self.layers):
            raise InputError(f"{len(hops)} fan-outs were given for {len(self.layers)} layers")

        def update(
            layer: Any, fanout: Fanout, sample: Sample, messages: Any, own: Any
        ) -> torch.Tensor:
            (block,), shares = sample.blocks, None
            if isinstance(fanout, Mapping):
                limits = {str(name): count for name, count in fanout.items()}
                shares = _chances(block, np.array([limits.get(n, 0) for n in graph.edge_types]))
            states = layer.update(Neighborhoods.of(block, shares), messages, own)
            return self.output(states) if layer is self.layers[-1] else states

        pairs: Any = zip(self.layers, reversed(hops), strict=True)
        layers: list[Any] = [Layer(each.send, partial(update, each, hop)) for each, hop in pairs]
        if not layers:
            layers, hops = [lambda _, states: self.output(states)], [0]
        if any(isinstance(hop, Mapping) for hop in hops):
            settings["include"] = ["types"]
        settings |= {"device": self.output.weight.device, "dtype": self.output.weight.dtype}
        return infer(graph, layers, inputs, nodes, fanouts=hops, **settings)


def _chances(block: Block, limits: np.ndarray) -> np.ndarray:
    """Each edge's chance of being drawn with `limits[t]` of type `t`, given all the edges."""
    assert block.types is not None
    begins = np.ones(len(block.types) + 1, bool)
    np.not_equal(block.types[1:], block.types[:-1], out=begins[1:-1])
    begins[block.indptr] = True
    starts = np.flatnonzero(begins)
    sizes, limit = np.diff(starts), limits[block.types[starts[:-1]]]
    return np.repeat(np.where(limit < 0, 1, np.minimum(1, limit / sizes)).astype(np.float32), sizes)
