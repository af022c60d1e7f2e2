"""Simplified PinSage: Eq. 3 to 5 of the paper, over sampled blocks."""

import torch
from torch import nn
from torch.nn import functional

from workers.gcn import Gcn, GcnLayer
from workers.linear_relu import linear_relu
from workers.neighborhoods import Neighborhoods

NORM_EPSILON = 1e-6
_STATE_GAIN = 4


class PinSageLayer(GcnLayer):
    def __init__(self, in_dim: int, out_dim: int) -> None:
        super().__init__()
        self.message = nn.Linear(in_dim, out_dim)
        self.combine = nn.Linear(out_dim + in_dim, out_dim)

    def send(self, states: torch.Tensor) -> torch.Tensor:
        return linear_relu(self.message, states)

    def update(
        self, around: Neighborhoods, messages: torch.Tensor, own: torch.Tensor
    ) -> torch.Tensor:
        combined = linear_relu(self.combine, around.mean(messages), own)
        return functional.normalize(combined, dim=1, eps=NORM_EPSILON)


class PinSage(Gcn):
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
