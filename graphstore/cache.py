"""The folder for whatever can be fetched or computed again."""

import os
from pathlib import Path

from platformdirs import user_cache_dir


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("PZSL_CACHE") or user_cache_dir("pzsl")).absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
