"""Reading groups and arrays of a store."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import xxhash

from graphstore.errors import StoreError
from graphstore.storage.mapping import chunk_key, map_chunks
from graphstore.storage.metadata import METADATA, Document, parse_metadata


class Group:
    """A Zarr group whose `arrays` attribute lists its arrays and their checksums."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.attributes: Document = _read_metadata(folder)["attributes"]

    def __contains__(self, name: str) -> bool:
        return name in self.attributes["arrays"]

    def array(self, name: str) -> "StoredArray":
        return StoredArray(self.folder / name, self.attributes["arrays"][name]["checksum"])

    def verify(self) -> None:
        for name in self.attributes["arrays"]:
            self.array(name).verify()


class StoredArray:
    def __init__(self, folder: Path, checksum: str) -> None:
        document = _read_metadata(folder, checksum)
        self.folder = folder
        self.shape: tuple[int, ...] = tuple(document["shape"])
        self.dtype = np.dtype(document["data_type"])
        self._chunk_rows: int = document["chunk_grid"]["configuration"]["chunk_shape"][0]
        self._checksums: list[str] = document["attributes"]["chunk_checksums"]

    def map(self, ranges: Iterable[tuple[int, int]] | None = None) -> np.ndarray:
        """The array, memory-mapped. With `ranges` of rows, only those may be read."""
        chunks = {
            index
            for start, stop in ([(0, self.shape[0])] if ranges is None else ranges)
            if start < stop
            for index in range(start // self._chunk_rows, (stop - 1) // self._chunk_rows + 1)
        }
        files = ((index, self._file(index)) for index in sorted(chunks))
        return map_chunks(files, self.shape, self.dtype, self._chunk_rows)

    def verify(self) -> None:
        array = self.map()
        for index, checksum in enumerate(self._checksums):
            rows = array[index * self._chunk_rows : (index + 1) * self._chunk_rows]
            if xxhash.xxh3_64_hexdigest(rows.data) != checksum:
                raise StoreError(f"{self._file(index)}: damaged (its checksum does not match)")

    def _file(self, index: int) -> Path:
        return self.folder / chunk_key(index, len(self.shape))


def _read_metadata(folder: Path, checksum: str | None = None) -> Document:
    file = folder / METADATA
    try:
        return parse_metadata(file.read_bytes(), str(file), checksum)
    except OSError as error:
        raise StoreError(f"{file}: {error.strerror}; is this a whole graph store?") from None
