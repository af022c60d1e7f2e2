"""A delimited text file as blocks of tokenized rows."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from graphstore.arrow import strings_from
from graphstore.errors import InputError
from graphstore.files import LONGEST_LINE, open_bytes
from graphstore.tables.tokenizer import tokenize

BLOCK_BYTES = 1 << 21
_MOST_COLUMNS = 1 << 16


class Dialect(NamedTuple):
    separator: int
    comments: bool = True


class Block(NamedTuple):
    fields: pa.Array
    # For each row: its first field, its number of fields, its line, and if it starts with #.
    starts: np.ndarray
    widths: np.ndarray
    lines: np.ndarray
    hashed: np.ndarray
    comments: int

    def row(self, index: int) -> list[str]:
        return self.fields.slice(self.starts[index], self.widths[index]).to_pylist()

    def rows(self, most: int | None = None) -> Iterator[tuple[int, list[str]]]:
        """Each with its line. Far quicker than `row` for many."""
        starts, ends = self.starts[:most], self.starts[:most] + self.widths[:most]
        cells = self.fields[: ends.max(initial=0)].to_pylist()
        for line, start, end in np.stack([self.lines[:most], starts, ends], axis=1).tolist():
            yield line, cells[start:end]


def read_blocks(path: Path, dialect: Dialect) -> Iterator[Block]:
    with open_bytes(path) as stream:
        yield from blocks_after(b"", stream, path, dialect)


def blocks_after(
    text: bytes, stream: IO[bytes], path: Path, dialect: Dialect, line: int = 1
) -> Iterator[Block]:
    """`text` is what has been read of the stream already, from the start of `line`."""
    ended = False
    while not ended:
        more = stream.read(min(max(BLOCK_BYTES, len(text)), LONGEST_LINE + 1 - len(text)))
        ended = not more
        text += more or b"\n"
        block, rest, count = first_block(text, path, dialect, line)
        if len(wide := block.lines[block.widths > _MOST_COLUMNS]):
            raise InputError(f"{path}, line {wide[0]}: has over {_MOST_COLUMNS:,} fields")
        if len(block.lines) or block.comments:
            yield block
        text, line = rest, line + count
        if len(text) > LONGEST_LINE or (ended and text):
            cause = f"the row is over {LONGEST_LINE:,} bytes long"
            cause = "a quote is never closed" if _whole_lines(text) else cause
            raise InputError(f"{path}, line {line}: {cause}")


def first_block(text: bytes, path: Path, dialect: Dialect, line: int) -> tuple[Block, bytes, int]:
    """The whole rows of a text that starts on `line`, the rest of it, and the lines they took."""
    whole = _whole_lines(text)
    _check_text(text[:whole], path, line)
    data, offsets, (starts, lines, hashed), consumed, count, comments = tokenize(
        np.frombuffer(text, np.uint8, whole), *dialect
    )
    fields = strings_from(offsets, data)
    block = Block(fields, starts[:-1], np.diff(starts), lines + line, hashed, comments)
    return block, text[consumed:], count


def _whole_lines(text: bytes) -> int:
    # A last CR may be half of a CRLF.
    return max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1


def _check_text(text: bytes, path: Path, first_line: int) -> None:
    try:
        text.decode()
        fault = text.find(b"\0")
    except UnicodeDecodeError as error:
        fault = error.start
    if fault >= 0:
        line = first_line + len(text[: fault + 1].splitlines()) - 1
        advice = "save the file as UTF-8" + ("" if text[fault] else ", without NUL bytes")
        raise InputError(f"{path}, line {line}: is not UTF-8 text; {advice}")
