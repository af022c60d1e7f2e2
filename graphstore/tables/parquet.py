"""Parquet tables."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from graphstore.errors import InputError
from graphstore.tables.table import Table

_BATCH_BYTES = 1 << 22


class ParquetTable(Table):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with self._open() as file:
            self._names = file.schema_arrow.names
            # pandas keeps a row index that is not 0, 1, 2... as a column of its own.
            self.header = ["index" if name == "__index_level_0__" else name for name in self._names]
            self.width, self.rows = len(self._names), file.metadata.num_rows
            self._batch_rows = 1 << 10
            for batch in file.iter_batches(100, columns=self._names):
                self.sample = list(map(list, zip(*map(_as_text, batch.columns), strict=True)))
                self._batch_rows = max(1, _BATCH_BYTES * len(batch) // max(1, batch.nbytes))
                break

    def _read(
        self, columns: Sequence[int]
    ) -> Iterator[tuple[Sequence[pa.Array], Callable[[int], str]]]:
        names, done = [self._names[column] for column in columns], 0
        with self._open() as file:
            for batch in file.iter_batches(self._batch_rows, columns=names):
                yield [_decoded(batch[name]) for name in names], self._rows_from(done)
                done += len(batch)

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            # Buffered, or each row group would be read whole, however large.
            with pq.ParquetFile(
                self.path, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
            ) as file:
                yield file
        except (pa.ArrowException, OSError, KeyError) as error:
            raise InputError(f"{self.path}: cannot be read as Parquet: {error}") from None


def _as_text(array: pa.Array) -> list[str]:
    try:
        return array.cast(pa.string()).fill_null("").to_pylist()
    except pa.ArrowException:
        return [""] * len(array)


def _decoded(array: pa.Array) -> pa.Array:
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
