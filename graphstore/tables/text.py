"""CSV, TSV and blank-separated tables."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphstore.errors import InputError
from graphstore.tables.blocks import Block, read_blocks
from graphstore.tables.layout import Layout
from graphstore.tables.table import Table


class TextTable(Table):
    def __init__(self, path: Path, layout: Layout) -> None:
        super().__init__(path)
        self._dialect, self.width, self.sample = layout.dialect, layout.width, layout.sample
        self.header = layout.header.cells if layout.header else None
        self._header_line = layout.header.line if layout.header else 0

    def _read(
        self, columns: Sequence[int]
    ) -> Iterator[tuple[Sequence[pa.Array], Callable[[int], str]]]:
        self.skipped.clear()
        for block in read_blocks(self.path, self._dialect):
            rows = self._data_rows(block, max(columns) + 1 if self.header else self.width)
            starts, widths, lines = block.starts[rows], block.widths[rows], block.lines[rows]
            # Without a header, a row of another width may not mean what the others do.
            if (wrong := widths > self.width if self.header else widths != self.width).any():
                raise InputError(
                    f"{self.path}, line {lines[wrong][0]}: has {widths[wrong][0]} "
                    f"field(s), but {self.width} are expected"
                )
            if len(rows):
                arrays = [
                    block.fields.take(pa.array(starts + c, mask=widths <= c)) for c in columns
                ]
                yield arrays, self._lines(lines)

    @property
    def layout(self) -> str:
        separator = self._dialect.separator
        header = f"header on line {self._header_line}" if self._header_line else "no header row"
        return f", separated by {chr(separator)!r}, {header}" if separator else f", {header}"

    def _lines(self, lines: np.ndarray) -> Callable[[int], str]:
        return lambda row: f"{self.path}, line {lines[row]}"

    def _data_rows(self, block: Block, least_width: int) -> np.ndarray:
        keep = block.lines > self._header_line
        self.skipped["title"] += int(np.count_nonzero(block.lines < self._header_line))
        hashed = block.hashed & keep
        if self.header:
            same_start = pc.equal(block.fields.take(block.starts), self.header[0])
            for row in np.flatnonzero(keep & same_start.to_numpy(zero_copy_only=False)):
                if block.row(int(row)) == self.header:
                    keep[row] = hashed[row] = False
                    self.skipped["repeated header"] += 1
        could_be_data = (least_width <= block.widths) & (block.widths <= self.width)
        if len(doubtful := np.flatnonzero(hashed & could_be_data)):
            raise InputError(
                f"{self.path}, line {block.lines[doubtful[0]]}: could be a comment or a name that "
                "starts with #; put a space after a comment's #, or pass --no-comments"
            )
        self.skipped["comment"] += block.comments + int(np.count_nonzero(hashed))
        return np.flatnonzero(keep & ~hashed)
