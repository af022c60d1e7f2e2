"""The code that is running: what nodes are sent of it, and what runs record of it."""

import platform
from contextlib import suppress
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from graphstore.files import content_digest
from graphstore.storage.metadata import digest

# Each is found by itself, since Ray puts shipped packages in separate folders.
_SPECS = filter(None, map(find_spec, ("graphstore", "workers", "cluster", "pzsl")))
_FOLDERS = [Path(spec.origin).parent for spec in _SPECS if spec.origin]
_LIBRARIES = "pzsl", "torch", "ray", "dgl", "numpy", "numba", "zarr"


def code_environment() -> dict[str, Any]:
    """A Ray runtime environment that ships these packages, so that no node installs them."""
    return {"py_modules": list(map(str, _FOLDERS)), "excludes": ["__pycache__"]}


def versions() -> dict[str, str]:
    """`code` is a fingerprint of the source, since shipped code is no installed release."""
    sources = [content_digest(file) for each in _FOLDERS for file in sorted(each.rglob("*.py"))]
    found = {"code": digest(sources), "python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found
