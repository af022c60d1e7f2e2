"""The folder for whatever can be fetched or computed again."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_dir

from graphstore.errors import InputError
from graphstore.storage.atomic import locked

_UNLOCKED_SECONDS = 10


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("PZSL_CACHE") or user_cache_dir("pzsl")).absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder for the length of a block. Those that killed processes left are removed first."""
    parent = cache_folder("scratch")
    for other in parent.iterdir():
        with suppress(InputError, OSError):
            # A new one may not be locked yet.
            if time.time() - other.stat().st_mtime > _UNLOCKED_SECONDS:
                with locked(other, other):
                    shutil.rmtree(other)
    folder = parent / uuid.uuid4().hex
    with locked(folder, folder):
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
