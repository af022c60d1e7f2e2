"""A GCN whose states stay in the space of its inputs."""

import torch
from torch import nn
from torch.nn import functional

from workers.gcn import Gcn, GcnLayer
from workers.neighborhoods import Neighborhoods


class MeanLayer(GcnLayer):
    def update(
        self, around: Neighborhoods, messages: torch.Tensor, own: torch.Tensor
    ) -> torch.Tensor:
        return functional.normalize(around.mean(messages))


class ResidualLayer(MeanLayer):
    """The mean, plus a trained correction that starts at zero."""

    def __init__(self, dim: int, hidden: int) -> None:
        super().__init__()
        self.hidden, self.output = nn.Linear(dim, hidden), nn.Linear(hidden, dim)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def update(
        self, around: Neighborhoods, messages: torch.Tensor, own: torch.Tensor
    ) -> torch.Tensor:
        mean = super().update(around, messages, own)
        return functional.normalize(mean + self.output(self.hidden(mean).relu()))


class ResidualGcn(Gcn):
    """Its rows have unit length. With no `hidden` units there is nothing to train."""

    def __init__(self, dim: int, hidden: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            ResidualLayer(dim, hidden) if hidden else MeanLayer() for _ in range(layers)
        )
        self.output = _UnitLength()
        # It follows the module to its device and type, where there are no weights to.
        self.register_buffer("like", torch.empty(0), persistent=False)


class _UnitLength(nn.Module):
    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return functional.normalize(rows)
