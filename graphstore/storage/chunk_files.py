"""Rows in a series of equal files: appended at the back, and taken from the front."""

import math
from pathlib import Path

import numpy as np
import numpy.typing as npt

from graphstore.storage.mapping import chunk_key


class ChunkFiles:
    def __init__(
        self, folder: Path, dtype: npt.DTypeLike, chunk_rows: int, row_shape: tuple[int, ...] = ()
    ) -> None:
        self.folder, self.dtype, self.row_shape = folder, np.dtype(dtype), row_shape
        self.chunk_rows, self.row_bytes = chunk_rows, self.dtype.itemsize * math.prod(row_shape)
        self.rows = self._taken = 0

    def __len__(self) -> int:
        """The rows not yet taken."""
        return self.rows - self._taken

    def file(self, index: int) -> Path:
        return self.folder / chunk_key(index, 1 + len(self.row_shape))

    def append(self, rows: np.ndarray) -> None:
        while len(rows):
            index, filled = divmod(self.rows, self.chunk_rows)
            part, rows = rows[: self.chunk_rows - filled], rows[self.chunk_rows - filled :]
            if not filled:
                self.file(index).parent.mkdir(parents=True, exist_ok=True)
            self._write(index, np.ascontiguousarray(part, self.dtype).reshape(-1).view(np.uint8))
            self.rows += len(part)

    def take(self, count: int) -> np.ndarray:
        """The next rows. Each file is deleted once it is used up, so reading frees disk."""
        rows = np.empty((min(count, len(self)), *self.row_shape), self.dtype)
        done = 0
        while done < len(rows):
            index, start = divmod(self._taken, self.chunk_rows)
            part = rows[done : done + self.chunk_rows - start]
            with self.file(index).open("rb") as stream:
                stream.seek(start * self.row_bytes)
                if stream.readinto(part.data) != part.nbytes:
                    raise OSError(f"{self.file(index)}: was cut short during the build")
            done += len(part)
            self._taken += len(part)
            if start + len(part) == self.chunk_rows or not len(self):
                self.file(index).unlink()
        return rows

    def _write(self, index: int, data: np.ndarray) -> None:
        with self.file(index).open("ab") as stream:
            stream.write(data.data)
