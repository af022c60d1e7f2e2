"""NumPy files. They are memory-mapped, and never unpickled."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tokenize import TokenError

import numpy as np
import pyarrow as pa

from graphstore.errors import InputError
from graphstore.storage.mapping import release_pages
from graphstore.tables.table import Table

_BATCH = 1 << 18


def map_array(path: Path, shown: object = None) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError, OverflowError, SyntaxError, TokenError) as error:
        raise InputError(
            f"{shown or path}: is no whole array of numbers or strings: {error}"
        ) from None


class ArrayTable(Table):
    """An array of shape (edges, columns) or (2, edges), or an `.npz` of named columns."""

    def __init__(self, path: Path, scratch: Path) -> None:
        super().__init__(path)
        if path.suffix.lower() == ".npz":
            named = _unzip(path, scratch)
            matrices = [name for name, array in named.items() if array.ndim == 2]
            self._columns = self._split(named.pop(matrices[0])) if matrices else []
            if named:
                ends = ["src", "dst"] if len(self._columns) == 2 else [""] * len(self._columns)
                self.header, self._columns = [*ends, *named], [*self._columns, *named.values()]
        elif (array := map_array(path)).dtype.names:
            self.header = list(array.dtype.names)
            self._columns = [array[name] for name in self.header]
        else:
            self._columns = self._split(array)
        shapes = {column.shape for column in self._columns}
        if len(shapes) != 1 or self._columns[0].ndim != 1:
            raise InputError(f"{path}: needs columns of one length, not of shapes {sorted(shapes)}")
        self.width, self.rows = len(self._columns), len(self._columns[0])
        first = (column[:1000].tolist() for column in self._columns)
        self.sample = [list(map(str, row)) for row in zip(*first, strict=True)]

    def _split(self, array: np.ndarray) -> list[np.ndarray]:
        if array.ndim != 2 or min(array.shape) > 8 or (len(array) < 2 and array.shape[1] > 8):
            raise InputError(f"{self.path}: has shape {array.shape}, not (edges, 2) or (2, edges)")
        two_edges = array.shape == (2, 2) and array[0, 1] != array[1, 0]
        if two_edges or (array.shape == (2, 3) and array.dtype.kind not in "iu"):
            raise InputError(f"{self.path}: in shape {array.shape}, rows or columns could be edges")
        rows, columns = array.shape
        return list(array if rows == 2 or columns > 8 else array.T)

    def _read(
        self, columns: Sequence[int]
    ) -> Iterator[tuple[Sequence[pa.Array], Callable[[int], str]]]:
        for start in range(0, len(self._columns[0]), _BATCH):
            parts = (self._columns[column][start : start + _BATCH] for column in columns)
            try:
                arrays = [
                    pa.array(np.ascontiguousarray(p, p.dtype.newbyteorder("="))) for p in parts
                ]
            except pa.ArrowException:
                raise InputError(f"{self.path}: holds neither numbers nor strings") from None
            yield arrays, self._rows_from(start)
            for column in self._columns:
                release_pages(column)


def _unzip(path: Path, scratch: Path) -> dict[str, np.ndarray]:
    arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.namelist():
                with (
                    tempfile.NamedTemporaryFile(dir=scratch) as copy,
                    archive.open(member) as packed,
                ):
                    shutil.copyfileobj(packed, copy)
                    copy.flush()
                    arrays[member.removesuffix(".npy")] = map_array(Path(copy.name), path)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: {error}") from None
    return arrays
