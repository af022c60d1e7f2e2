"""Reading groups and arrays of a store, wherever and however their chunks are kept."""

import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import xxhash

from graphstore.cache import cache_folder
from graphstore.errors import StoreError
from graphstore.files import content_digest
from graphstore.progress import progress
from graphstore.storage.glance import glance
from graphstore.storage.location import Location
from graphstore.storage.mapping import ChunkMap, chunk_key
from graphstore.storage.metadata import METADATA, Document, parse_metadata

# Arrays up to this size are checked whole as they are mapped; larger ones at a glance.
CHECK_WHOLE_BYTES = 1 << 25
_FETCHES_AT_ONCE = 4


class Group:
    """A Zarr group whose `arrays` attribute lists its arrays and their checksums."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self.attributes: Document = _read_metadata(location)["attributes"]

    def __contains__(self, name: str) -> bool:
        return name in self.attributes["arrays"]

    def array(self, name: str, share: float = 1) -> "StoredArray":
        """`share` is about how much of it will be read."""
        return StoredArray(self.location / name, self.attributes["arrays"][name]["checksum"], share)

    def verify(self) -> None:
        for name in self.attributes["arrays"]:
            self.array(name).verify()


class StoredArray:
    """A memory-mapped array. A chunk must be loaded before `values` is read there.

    Remote or compressed chunks are decoded once into the cache, and mapped from it.
    """

    def __init__(self, location: Location, checksum: str, share: float) -> None:
        document = _read_metadata(location, checksum)
        self._location, self._name = location, checksum
        self._chunk_rows: int = document["chunk_grid"]["configuration"]["chunk_shape"][0]
        self._checksums: list[str] = document["attributes"]["chunk_checksums"]
        self._glances: list[str] = document["attributes"]["chunk_glances"]
        self._compressed = len(document["codecs"]) > 1
        self._stored_checksums = document["attributes"].get("compressed_checksums", self._checksums)
        self.shape, self.dtype = tuple(document["shape"]), np.dtype(document["data_type"])
        self._map = ChunkMap(self.shape, self.dtype, self._chunk_rows, share)
        self._missing = set(range(-(-self.shape[0] // self._chunk_rows)))
        self.is_contiguous = self._map.is_contiguous
        self.in_place = location.local is not None and not self._compressed

    @property
    def values(self) -> np.ndarray:
        return self._map.values

    def span(self, start: int, stop: int) -> np.ndarray:
        if not 0 <= start <= stop <= len(self.values):
            raise self.damaged_offsets()
        if self._missing and start < stop:
            self._load(range(start // self._chunk_rows, (stop - 1) // self._chunk_rows + 1))
        return self.values[start:stop]

    def damaged_offsets(self) -> StoreError:
        return StoreError(f"{self._location}: damaged offsets; `pzsl graph verify` says where")

    def take(self, rows: np.ndarray) -> np.ndarray:
        if self._missing:
            self._load(np.flatnonzero(np.bincount(np.ravel(rows) // self._chunk_rows)).tolist())
        return self._map.take(rows)

    def verify(self) -> None:
        with progress(f"Checking {self._location}", len(self._checksums), "chunks") as bar:
            for index in range(len(self._checksums)):
                self._read_checked(index)
                if not self.in_place and (copy := self._cached(index)).exists():
                    self._check_whole(index, copy)
                bar.update()

    def _load(self, chunks: Iterable[int]) -> None:
        wanted = sorted(self._missing.intersection(chunks))
        if self.in_place:
            for index in wanted:
                self._attach(index, Path(str(self._chunk(index))))
        elif wanted:
            with (
                ThreadPoolExecutor(_FETCHES_AT_ONCE) as threads,
                progress(f"Fetching {self._location}", len(wanted), "chunks") as bar,
            ):
                for _ in threads.map(self._load_through_cache, wanted):
                    bar.update()

    def _attach(self, index: int, file: Path) -> None:
        self._map.attach(index, file)
        rows = min(self._chunk_rows, self.shape[0] - index * self._chunk_rows)
        if glance(file, rows * self._map.row_bytes) != self._glances[index]:
            raise _damaged(file)
        if self.shape[0] * self._map.row_bytes <= CHECK_WHOLE_BYTES:
            self._check_whole(index, file)
        self._missing.discard(index)

    def _check_whole(self, index: int, file: Path) -> None:
        if content_digest(file) != self._checksums[index]:
            raise _damaged(file)

    def _cached(self, index: int) -> Path:
        return cache_folder(f"chunks/{self._name}") / str(index)

    def _load_through_cache(self, index: int) -> None:
        file = self._cached(index)
        try:
            self._attach(index, file)
            return
        except StoreError:
            data = self._read_checked(index)
        if self._compressed:
            from numcodecs import Blosc

            data = Blosc().decode(data)
        with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
            (Path(scratch) / "chunk").write_bytes(data)
            (Path(scratch) / "chunk").replace(file)
        self._attach(index, file)

    def _read_checked(self, index: int) -> bytes:
        data = self._chunk(index).read()
        if xxhash.xxh3_64_hexdigest(data) != self._stored_checksums[index]:
            raise _damaged(self._chunk(index))
        return data

    def _chunk(self, index: int) -> Location:
        return self._location / chunk_key(index, len(self.shape))


def _damaged(file: object) -> StoreError:
    return StoreError(f"{file}: damaged, or from another store")


def _read_metadata(location: Location, checksum: str | None = None) -> Document:
    file = location / METADATA
    return parse_metadata(file.read(), str(file), checksum)
