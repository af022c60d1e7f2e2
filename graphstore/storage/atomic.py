"""Folders that appear whole or not at all."""

import errno
import fcntl
import glob
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from graphstore.errors import InputError


class Marker(NamedTuple):
    """A JSON file, and a key in it, that tell one kind of our folders from anything else."""

    file: str
    key: str
    # A pattern for the names that we put beside the file. Anything else is the user's.
    entries: str = ".*"


@contextmanager
def locked(folder: Path, subject: object) -> Iterator[None]:
    """Hold `folder` against other writers of `subject`. The lock dies with the process."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The last holder may have removed the folder just before letting go.
            ours = os.path.samestat(os.fstat(descriptor), folder.stat())
        except (BlockingIOError, FileNotFoundError):
            ours = False
        if not ours:
            raise InputError(f"{subject}: another process is writing it")
        yield
    finally:
        os.close(descriptor)


@contextmanager
def atomic_folder(path: Path, marker: Marker, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield an empty folder that becomes `path` if the block succeeds.

    Only a folder with the `marker` is ever overwritten. The yielded folder's
    parent is private to this call, so scratch files may go there.
    """
    path = path.resolve()
    staging = path.with_name(f".{path.name}.building")
    new, old = staging / "work" / "new", staging / "old"

    def tidy() -> None:
        # A process killed between the two renames below leaves the old folder here.
        if old.exists() and not path.exists():
            old.rename(path)
        for leftover in (new.parent, old):
            shutil.rmtree(leftover, ignore_errors=True)

    with locked(staging, path):
        try:
            tidy()
            _check_free(path, overwrite, marker)
            new.mkdir(parents=True)
            yield new
            if _check_free(path, overwrite, marker):
                _flush(new)
                path.rename(old)
            new.rename(path)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise InputError(f"{path}: cannot be written: {error.strerror}") from None
        finally:
            tidy()
            shutil.rmtree(staging, ignore_errors=True)


def _check_free(path: Path, overwrite: bool, marker: Marker) -> bool:
    """Refuse a path that may not be written; return whether something must be replaced."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return False
    file = path / marker.file
    content = file.read_bytes() if file.is_file() else b""
    check_replaceable(path, marker, content, (entry.name for entry in path.glob("*")), overwrite)
    return True


def check_replaceable(
    place: object, marker: Marker, content: bytes, entries: Iterable[str], overwrite: bool
) -> None:
    """`content` is that of the marker's file. It is not parsed, since it may be damaged."""
    if not all(f'"{key}":'.encode() in content for key in ("format_version", marker.key)):
        raise InputError(f"{place}: exists and holds something else; choose another path")
    if not overwrite:
        raise InputError(f"{place}: already exists; choose another path, or pass --overwrite")
    for name in entries:
        if name != marker.file and not re.fullmatch(rf"\..*|{marker.entries}", name):
            raise InputError(f"{place}/{name}: would be lost by overwriting; move it first")


def _flush(folder: Path) -> None:
    """The old copy is about to go, so the new one must survive a power cut."""
    for file in folder.rglob("*"):
        if file.is_file():
            with file.open("rb") as stream:
                os.fsync(stream.fileno())


def replace_file(path: Path, content: bytes | bytearray) -> None:
    """A reader, or a restart after a crash, finds either the old content or all of the new."""
    # A name of its own, since a writer that was cut off may yet go on writing.
    for abandoned in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        abandoned.unlink(missing_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    with partial.open("wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    partial.replace(path)
