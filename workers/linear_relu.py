"""A linear layer and its ReLU, where nearly all of a GCN's time goes."""

from functools import cache
from typing import Any

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import nn
from torch.nn import functional

from workers.sparse_product import sparse_product


def linear_relu(layer: nn.Linear, *inputs: torch.Tensor) -> torch.Tensor:
    """Of the inputs side by side. Only those that need gradients get any."""
    if _skipping_zeros_pays(layer.weight):
        return _SkippingZeros.apply(layer.weight, layer.bias, *inputs)
    first, *others = zip(inputs, layer.weight.split([x.shape[1] for x in inputs], 1), strict=True)
    total = functional.linear(*first, layer.bias)
    for rows, weight in others:
        total = total.addmm(rows, weight.T)
    return total.relu_()


def _skipping_zeros_pays(weight: torch.Tensor) -> bool:
    """It is tuned for AVX2, and its threads would fight torch's for the cores."""
    return (
        weight.is_cpu
        and weight.dtype == torch.float32
        and torch.is_grad_enabled()
        and torch.get_num_threads() == 1
        and not torch.is_autocast_enabled("cpu")
        and torch.backends.cpu.get_cpu_capability() == "AVX2"
    )


class _SkippingZeros(torch.autograd.Function):
    """Over half of the gradient behind a ReLU is zero, and the products can leave that out."""

    @staticmethod
    def forward(
        context: Any, weight: torch.Tensor, bias: torch.Tensor, *inputs: torch.Tensor
    ) -> torch.Tensor:
        joined = torch.cat(inputs, 1) if len(inputs) > 1 else inputs[0].contiguous()
        # NumPy's BLAS is a third faster than torch's on AMD's processors.
        with _blas().limit(limits=1), np.errstate(all="ignore"):
            output = torch.from_numpy(_array(joined) @ _array(weight).T).add_(bias).relu_()
        context.widths = [rows.shape[1] for rows in inputs]
        context.save_for_backward(weight, joined, output)
        return output

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        weight, joined, output = context.saved_tensors
        passed = torch.ops.aten.threshold_backward(gradients[0], output, 0).contiguous()
        parts = zip(weight.split(context.widths, 1), context.needs_input_grad[2:], strict=True)
        return (
            _product(passed.T, joined),
            passed.sum(0),
            *(_product(passed, part.contiguous()) if needed else None for part, needed in parts),
        )


def _product(sparse: torch.Tensor, dense: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(sparse_product(_array(sparse), _array(dense)))


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().numpy()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
