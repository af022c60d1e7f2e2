"""A model, its optimizer and the step, in one safetensors file that is replaced atomically."""

from collections import defaultdict
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import nn

from graphstore import InputError
from graphstore.storage.atomic import replace_file
from graphstore.storage.metadata import check_version

FORMAT_VERSION = 1


def save_tensors(path: Path, tensors: dict[str, torch.Tensor]) -> None:
    on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    replace_file(path, safetensors.torch.save(on_cpu, {"format_version": str(FORMAT_VERSION)}))


def load_tensors(path: Path) -> dict[str, torch.Tensor]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            check_version(int(file.metadata()["format_version"]), FORMAT_VERSION, path)
            return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, KeyError, TypeError):
        raise InputError(f"{path}: damaged, or not written by pzsl") from None


def save_checkpoint(
    path: Path, model: nn.Module, optimizer: torch.optim.Optimizer, step: int
) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for parameter, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{parameter}/{name}": value for name, value in state.items()}
    save_tensors(path, {**tensors, "step": torch.tensor(step)})


def load_checkpoint(
    path: Path, model: nn.Module, optimizer: torch.optim.Optimizer | None = None
) -> int:
    """Restore the model and the optimizer in place, and return the number of steps done."""
    tensors = load_tensors(path)
    weights, state = {}, defaultdict[int, dict[str, torch.Tensor]](dict)
    for key, tensor in tensors.items():
        match key.split("/"):
            case ["model", name]:
                weights[name] = tensor
            case ["optimizer", parameter, name]:
                state[int(parameter)][name] = tensor
    try:
        model.load_state_dict(weights)
    except RuntimeError:
        raise InputError(f"{path}: is a checkpoint of another model") from None
    if optimizer is not None:
        optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
    return int(tensors["step"])
