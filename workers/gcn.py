"""A GCN's two passes: over sampled blocks, and over all neighbours."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import nn

from graphstore import Block, Graph, InputError, Sample
from graphstore.sampling.plan import Fanout
from workers.inference import Layer, infer
from workers.neighborhoods import Neighborhoods
from workers.sampler import Sampler


class GcnLayer(nn.Module):
    def forward(self, block: Block | Neighborhoods, states: torch.Tensor) -> torch.Tensor:
        """(num_src, in_dim) -> (num_dst, out_dim)."""
        around = Neighborhoods.of(block) if isinstance(block, Block) else block
        return self.update(around, self.send(states), states[: len(around.totals)])

    def send(self, states: torch.Tensor) -> torch.Tensor:
        return states

    def update(
        self, around: Neighborhoods, messages: torch.Tensor, own: torch.Tensor
    ) -> torch.Tensor:
        raise NotImplementedError


class Gcn(nn.Module):
    """`GcnLayer`s, and then `output` on each row."""

    layers: nn.ModuleList
    output: nn.Module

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
        like = next(chain(self.parameters(), self.buffers()))
        settings |= {"device": like.device, "dtype": like.dtype}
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
