"""Nested lists and dicts of tensors and plain values, as safetensors files. Nothing is pickled."""

import json
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
import xxhash

from graphstore import InputError
from graphstore.storage.atomic import replace_file
from graphstore.storage.metadata import check_version

FORMAT_VERSION = 1


def save_tree(path: Path, tree: Mapping[str, Any]) -> None:
    """A tensor's name in the file is its keys, joined by slashes."""
    tensors: dict[str, torch.Tensor] = {}

    def outline(value: Any, name: str) -> Any:
        if isinstance(value, torch.Tensor):
            # A copy, since safetensors refuses tied weights.
            tensors[name] = value.detach().to(
                "cpu", memory_format=torch.contiguous_format, copy=True
            )
            return {"tensor": name}
        if isinstance(value, Mapping):
            pairs = [[k, outline(v, f"{name}/{k}" if name else k)] for k, v in value.items()]
            return {"dict": pairs, "versions": getattr(value, "_metadata", None)}
        if isinstance(value, list | tuple):
            items = [outline(each, f"{name}/{i}") for i, each in enumerate(value)]
            return {"list" if isinstance(value, list) else "tuple": items}
        if not isinstance(value, str | int | float | None):
            raise InputError(f"{path}: cannot hold {name}, which is a {type(value).__name__}")
        return value

    text = json.dumps(outline(tree, ""))
    header = {"format_version": str(FORMAT_VERSION), "outline": text}
    header["checksum"] = _checksum(text, tensors)
    replace_file(path, safetensors.torch.save(tensors, header))


def load_tree(path: Path) -> dict[str, Any]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = file.metadata()
            check_version(int(header["format_version"]), FORMAT_VERSION, path)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header["checksum"] == _checksum(header["outline"], tensors):
            return _filled(json.loads(header["outline"]), tensors)
    except (safetensors.SafetensorError, KeyError, TypeError):
        pass
    raise InputError(f"{path}: damaged, or not written by pzsl")


def _filled(outline: Any, tensors: dict[str, torch.Tensor]) -> Any:
    match outline:
        case {"tensor": name}:
            return tensors[name]
        case {"dict": pairs, "versions": versions}:
            filled: Any = OrderedDict((key, _filled(value, tensors)) for key, value in pairs)
            if versions:  # Some of torch's layers take a state without them for an ancient one.
                filled._metadata = versions
            return filled
        case {"list": items}:
            return [_filled(each, tensors) for each in items]
        case {"tuple": items}:
            return tuple(_filled(each, tensors) for each in items)
    return outline


def _checksum(outline: str, tensors: dict[str, torch.Tensor]) -> str:
    content = xxhash.xxh3_64(outline.encode())
    for name in sorted(tensors):
        content.update(tensors[name].reshape(-1).view(torch.uint8).numpy().data)
    return content.hexdigest()
