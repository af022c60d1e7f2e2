"""Arrays that are computed a piece at a time into files, and may be taken up again."""

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from graphstore import InputError
from graphstore.cache import cache_folder
from graphstore.progress import progress
from graphstore.storage.atomic import locked, replace_file

_RECORD = "progress.json"
_SAVE_SECONDS = 10


class StateFiles:
    """Without a folder the files have no names, and vanish with their arrays."""

    def __init__(self, folder: str | os.PathLike[str] | None, identity: list[Any]) -> None:
        self._folder = None if folder is None else Path(folder)
        self._record: dict[str, Any] = {"identity": identity, "rows": {}}
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        if self._folder is not None:
            with ExitStack() as stack:
                stack.enter_context(locked(self._folder, self._folder))
                self._read_record(self._folder)
                self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def fill(
        self, name: str, length: int, compute: Callable[[int], Iterator[torch.Tensor]]
    ) -> np.ndarray:
        """`compute(start)` yields the rows from `start` on, in pieces, and at least one piece."""
        first, done = _to_numpy(next(compute(0))), self._record["rows"].get(name, 0)
        if not length:
            return first
        array = self._open(name, (length, *first.shape[1:]), first.dtype, new=not done)
        # The first piece is computed again in any case, to tell if the model is still the same.
        same = min(done, len(first))
        if array is None or not np.allclose(array[:same], first[:same], 1e-4, 1e-5, True):
            raise self._refusal()
        array[: len(first)], done, saved_at = first, max(done, len(first)), time.monotonic()
        try:
            with progress(f"Computing {name}", length, "nodes", done) as bar:
                for rows in map(_to_numpy, compute(done)):
                    array[done : done + len(rows)] = rows
                    done += len(rows)
                    bar.update(len(rows))
                    if time.monotonic() - saved_at > _SAVE_SECONDS:
                        self._save(name, array, done)
                        saved_at = time.monotonic()
        finally:
            self._save(name, array, done)
        return array

    def _open(self, name: str, shape: tuple[int, ...], dtype: np.dtype, new: bool) -> Any:
        if self._folder is None:
            with tempfile.TemporaryFile(dir=cache_folder("states")) as stream:
                array = np.memmap(stream, dtype, "w+", shape=shape)
                _reserve(stream.fileno())
            return array
        file = self._folder / f"{name.replace(' ', '-')}.npy"
        array = np.lib.format.open_memmap(file, "w+" if new else "r+", dtype, shape)
        with file.open("r+b") as stream:
            _reserve(stream.fileno())
        return array if (array.shape, array.dtype) == (shape, dtype) else None

    def _read_record(self, folder: Path) -> None:
        if not any(entry for entry in folder.iterdir() if not entry.name.startswith(".")):
            self._write_record(folder)
        try:
            found = json.loads((folder / _RECORD).read_bytes())
            same = found["identity"] == json.loads(json.dumps(self._record["identity"]))
        except (OSError, ValueError, KeyError, TypeError):
            same = False
        if not same:
            raise self._refusal()
        self._record = found

    def _save(self, name: str, array: np.memmap, done: int) -> None:
        if self._folder is not None:
            array.flush()
            self._record["rows"][name] = done
            self._write_record(self._folder)

    def _write_record(self, folder: Path) -> None:
        replace_file(folder / _RECORD, json.dumps(self._record).encode())

    def _refusal(self) -> InputError:
        return InputError(f"{self._folder}: holds something else than this inference")


def _reserve(descriptor: int) -> None:
    """A full disk is an error here, where writing to the map would crash the process."""
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(descriptor, 0, os.fstat(descriptor).st_size)


def _to_numpy(rows: torch.Tensor) -> np.ndarray:
    return (rows.float() if rows.dtype == torch.bfloat16 else rows).cpu().numpy()
