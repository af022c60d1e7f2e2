"""A linear layer and its ReLU."""

import torch
from torch import nn
from torch.nn import functional


def linear_relu(layer: nn.Linear, *inputs: torch.Tensor) -> torch.Tensor:
    """Of the inputs side by side. Left unjoined, only those that need gradients get any."""
    first, *others = zip(inputs, layer.weight.split([x.shape[1] for x in inputs], 1), strict=True)
    total = functional.linear(*first, layer.bias)
    for rows, weight in others:
        total = total.addmm(rows, weight.T)
    return total.relu_()
