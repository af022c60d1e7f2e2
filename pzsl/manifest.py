"""The versioned JSON file that describes prepared data or a run."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from graphstore import InputError
from graphstore.files import read_json
from graphstore.storage.metadata import check_version


def read_manifest(path: Path, version: int, keys: Iterable[str]) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path.parent}: has no {path.name}; is it the right folder?")
    manifest = read_json(path)
    if not isinstance(manifest, dict) or not isinstance(manifest.get("format_version"), int):
        raise InputError(f"{path}: was not written by pzsl")
    check_version(manifest["format_version"], version, path)
    for key in keys:
        if key not in manifest:
            raise InputError(f"{path}: lacks {key!r}")
    return manifest
