"""Writing a Zarr array front to back, without knowing its length."""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import numpy.typing as npt
import xxhash

from graphstore.storage.chunk_files import ChunkFiles
from graphstore.storage.glance import glance
from graphstore.storage.mapping import HUGE_PAGE, ChunkMap, chunk_rows
from graphstore.storage.metadata import write_metadata
from graphstore.threads import CORES

_ZSTD_LEVEL = 2
_MOST_COMPRESSORS = 4


class ArrayWriter(ChunkFiles):
    """Appends rows straight to chunk files. `expected_rows` only guides the chunk size."""

    def __init__(
        self,
        folder: Path,
        dtype: npt.DTypeLike,
        expected_rows: int,
        row_shape: tuple[int, ...] = (),
    ) -> None:
        rows = chunk_rows(np.dtype(dtype).itemsize * math.prod(row_shape), expected_rows)
        super().__init__(folder, np.dtype(dtype).newbyteorder("<"), rows, row_shape)
        self._content = xxhash.xxh3_64()
        self._hashes: list[xxhash.xxh3_64] = []
        self._finished = False
        # The page cache keeps as a huge page only what is written as one.
        self._page = np.empty(0 if rows * self.row_bytes % HUGE_PAGE else HUGE_PAGE, np.uint8)
        self._held = 0

    def take(self, count: int) -> np.ndarray:
        self._flush()
        return super().take(count)

    def _write(self, index: int, data: np.ndarray) -> None:
        if index == len(self._hashes):
            self._hashes.append(xxhash.xxh3_64())
        self._hashes[index].update(data.data)
        self._content.update(data.data)
        while len(data):
            direct = len(data) - len(data) % HUGE_PAGE if len(self._page) else len(data)
            if direct and not self._held:
                super()._write(index, data[:direct])
                data = data[direct:]
                continue
            part, data = np.split(data, [HUGE_PAGE - self._held])
            self._page[self._held : self._held + len(part)] = part
            self._held += len(part)
            if self._held == HUGE_PAGE:
                self._flush()

    def _flush(self) -> None:
        if self._held:
            super()._write(len(self._hashes) - 1, self._page[: self._held])
            self._held = 0

    def close(self, compress: bool = False) -> dict[str, str]:
        """Write the metadata, and return the entry by which a group refers to this array."""
        import zarr
        from zarr.codecs import BloscCodec

        self._finish_last_chunk()
        chunks = range(len(self._hashes))
        used = (min(self.chunk_rows, self.rows - index * self.chunk_rows) for index in chunks)
        glances = [glance(self.file(i), rows * self.row_bytes) for i, rows in enumerate(used)]
        checksums = [each.hexdigest() for each in self._hashes]
        attributes, codec = {"chunk_checksums": checksums, "chunk_glances": glances}, None
        if compress:
            codec = BloscCodec(cname="zstd", clevel=_ZSTD_LEVEL, shuffle="shuffle")
            with ThreadPoolExecutor(min(CORES, _MOST_COMPRESSORS)) as threads:
                attributes["compressed_checksums"] = list(threads.map(self._compress, chunks))
        array = zarr.create_array(
            {},
            shape=(self.rows, *self.row_shape),
            chunks=(self.chunk_rows, *self.row_shape),
            dtype=self.dtype.name,
            compressors=codec,
        )
        checksum = write_metadata(self.folder, array.metadata.to_dict(), attributes)
        return {"checksum": checksum, "content": self._content.hexdigest()}

    def mapped(self) -> np.ndarray:
        """What was written. Nothing may be appended afterwards."""
        self._finish_last_chunk()
        chunks = ChunkMap((self.rows, *self.row_shape), self.dtype, self.chunk_rows)
        for index in range(len(self._hashes)):
            chunks.attach(index, self.file(index))
        return chunks.values

    def _finish_last_chunk(self) -> None:
        if self._finished:
            return
        self._finished = True
        self._flush()
        if self.rows < self.chunk_rows:
            self.chunk_rows = max(1, self.rows)
        elif missing := -self.rows % self.chunk_rows:
            # Zarr stores the last chunk at full size; a hole costs no disk.
            with self.file(len(self._hashes) - 1).open("r+b") as stream:
                stream.truncate(self.chunk_rows * self.row_bytes)
            self._hashes[-1].update(bytes(missing * self.row_bytes))

    def _compress(self, index: int) -> str:
        from numcodecs import Blosc

        packed = Blosc("zstd", _ZSTD_LEVEL).encode(np.fromfile(self.file(index), self.dtype))
        self.file(index).write_bytes(packed)
        return xxhash.xxh3_64_hexdigest(packed)
