"""A delimited text file as blocks of tokenized rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from graphstore.arrow import strings_from
from graphstore.errors import InputError
from graphstore.tables.tokenizer import tokenize

BLOCK_BYTES = 1 << 21
LONGEST_ROW = 1 << 24
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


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


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """The file's content, decompressed as its suffix says."""
    with path.open("rb") as file:
        try:
            yield pa.input_stream(file, compression=COMPRESSIONS.get(path.suffix.lower()))
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error}") from None


def read_blocks(path: Path, dialect: Dialect) -> Iterator[Block]:
    with open_bytes(path) as stream:
        text, line, ended = stream.read(3).removeprefix(b"\xef\xbb\xbf"), 1, False
        while not ended:
            more = stream.read(max(BLOCK_BYTES, len(text)))
            ended = not more
            text += more or b"\n"
            # A last CR may be half of a CRLF.
            whole = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1
            _check_text(text[:whole], path, line)
            data, offsets, (starts, lines, hashed), consumed, count, comments = tokenize(
                np.frombuffer(text, np.uint8, whole), *dialect
            )
            if len(lines) or comments:
                fields = strings_from(offsets, data)
                yield Block(fields, starts[:-1], np.diff(starts), lines + line, hashed, comments)
            text, line = text[consumed:], line + count
            if len(text) > LONGEST_ROW or (ended and text):
                cause = f"the row is over {LONGEST_ROW:,} bytes long"
                cause = "a quote is never closed" if consumed < whole else cause
                raise InputError(f"{path}, line {line}: {cause}")


def _check_text(text: bytes, path: Path, first_line: int) -> None:
    try:
        text.decode()
        fault = text.find(b"\0")
    except UnicodeDecodeError as error:
        fault = error.start
    if fault >= 0:
        line = first_line + len(text[: fault + 1].splitlines()) - 1
        raise InputError(f"{path}, line {line}: is not UTF-8 text; save the file as UTF-8")
