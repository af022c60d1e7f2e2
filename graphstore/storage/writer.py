"""Writing a Zarr array front to back, without knowing its length."""

import math
from pathlib import Path

import numpy as np
import numpy.typing as npt
import xxhash

from graphstore.storage.mapping import chunk_key, chunk_rows
from graphstore.storage.metadata import write_metadata


class ArrayWriter:
    """Appends rows straight to chunk files. `expected_rows` only guides the chunk size."""

    def __init__(
        self,
        folder: Path,
        dtype: npt.DTypeLike,
        expected_rows: int | None,
        row_shape: tuple[int, ...] = (),
    ) -> None:
        self.folder, self.dtype, self.row_shape = folder, np.dtype(dtype), row_shape
        self.rows = 0
        self._row_bytes = self.dtype.itemsize * math.prod(row_shape)
        self._chunk_rows = chunk_rows(self._row_bytes, expected_rows)
        self._content = xxhash.xxh3_64()
        self._chunks: list[xxhash.xxh3_64] = []

    def append(self, rows: np.ndarray) -> None:
        while len(rows):
            index, filled = divmod(self.rows, self._chunk_rows)
            part, rows = rows[: self._chunk_rows - filled], rows[self._chunk_rows - filled :]
            data = np.ascontiguousarray(part, self.dtype).reshape(-1).view(np.uint8).data
            if not filled:
                self._chunks.append(xxhash.xxh3_64())
                self._file(index).parent.mkdir(parents=True, exist_ok=True)
            with self._file(index).open("ab") as stream:
                stream.write(data)
            self._chunks[index].update(data)
            self._content.update(data)
            self.rows += len(part)

    def close(self) -> dict[str, str]:
        """Write the metadata, and return the entry by which a group refers to this array."""
        import zarr

        if self.rows < self._chunk_rows:
            self._chunk_rows = max(1, self.rows)
        elif self.rows % self._chunk_rows:
            # Zarr stores the last chunk at full size; a hole costs no disk.
            with self._file(len(self._chunks) - 1).open("r+b") as stream:
                stream.truncate(self._chunk_rows * self._row_bytes)
        array = zarr.create_array(
            {},
            shape=(self.rows, *self.row_shape),
            chunks=(self._chunk_rows, *self.row_shape),
            dtype=self.dtype,
            compressors=None,
        )
        attributes = {"chunk_checksums": [chunk.hexdigest() for chunk in self._chunks]}
        checksum = write_metadata(self.folder, array.metadata.to_dict(), attributes)
        return {"checksum": checksum, "content": self._content.hexdigest()}

    def _file(self, index: int) -> Path:
        return self.folder / chunk_key(index, 1 + len(self.row_shape))


def write_array(folder: Path, array: np.ndarray) -> dict[str, str]:
    writer = ArrayWriter(folder, array.dtype, len(array), array.shape[1:])
    writer.append(array)
    return writer.close()
