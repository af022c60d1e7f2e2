"""Copies of large files that never change."""

import os
import shutil
from pathlib import Path


def link_folder(source: Path, target: Path) -> None:
    """Hard links where the file system has them, so that the copy takes no room."""
    shutil.copytree(source, target, copy_function=_link)


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
