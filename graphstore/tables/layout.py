"""Working out a text table's separator and header from its first rows."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphstore.errors import InputError
from graphstore.files import open_bytes
from graphstore.tables.blocks import Dialect, read_blocks
from graphstore.tables.table import is_number
from graphstore.tables.tokenizer import BLANKS, tokenize

_SAMPLE_ROWS = 1000
_HEADER_WITHIN = 20
_NAMED_SEPARATORS = {"tab": ord("\t"), "\\t": ord("\t"), "space": BLANKS, " ": BLANKS}
_NUMBERED = r"([A-Za-z][a-z]+[_ ]?)(\d+|[A-Z]|(?<=_)[a-z])"
_MISSING_VALUES = {"na", "n/a", "nan", "null", "none"}


@dataclass(frozen=True, kw_only=True)
class TextOptions:
    """None leaves a choice to the file's content."""

    separator: str | None = None
    header: bool | None = None
    comments: bool = True


class Row(NamedTuple):
    line: int
    cells: list[str]
    hashed: bool


class Layout(NamedTuple):
    dialect: Dialect
    header: Row | None
    width: int
    sample: list[list[str]]


def find_layout(path: Path, options: TextOptions, is_header: Callable[[list[str]], bool]) -> Layout:
    """`is_header` knows a header by its words."""
    with open_bytes(path) as stream:
        opening = stream.read(1 << 16) + b"\n"
    dialect = Dialect(_separator(path, opening, options), comments=options.comments)
    rows = first_rows(path, dialect)
    widths = Counter(len(row.cells) for row in rows if not row.hashed and len(row.cells) > 1)
    width = max(widths, key=widths.__getitem__, default=len(rows[-1].cells) if rows else 0)
    header = None
    if options.header is not False:
        header = _header(path, rows, width, bool(options.header), is_header)
        header = header or _commented_header(opening, rows, dialect, width, is_header)
    after = header.line if header else 0
    sample = [row.cells for row in rows if row.line > after and not row.hashed]
    return Layout(dialect, header, len(header.cells) if header else width, sample)


def first_rows(path: Path, dialect: Dialect) -> list[Row]:
    rows: list[Row] = []
    with closing(read_blocks(path, dialect)) as blocks:  # type: ignore[type-var]
        for block in blocks:
            for i, (line, cells) in enumerate(block.rows(_SAMPLE_ROWS)):
                rows.append(Row(line, cells, bool(block.hashed[i])))
            if len(rows) > _HEADER_WITHIN:
                break
    return rows


def _separator(path: Path, opening: bytes, options: TextOptions) -> int:
    """The one that splits most of the first rows; blanks if none splits even half."""
    if given := options.separator:
        if given not in _NAMED_SEPARATORS and (len(given.encode()) > 1 or given in '"\r\n'):
            raise InputError(f"the separator is one ASCII character, tab or space, not {given!r}")
        return _NAMED_SEPARATORS.get(given.lower(), ord(given[0]))

    def share(separator: int) -> float:
        text = np.frombuffer(opening, np.uint8)
        starts, _, hashed = tokenize(text, separator, options.comments)[2]
        widths = np.diff(starts)[~hashed | hashed.all()]
        return float(np.mean(widths > 1)) if len(widths) else 0

    shares = {separator: share(separator) for separator in b"\t;,|"}
    best = [separator for separator in shares if shares[separator] == max(shares.values()) >= 0.5]
    if len(best) > 1 and best[0] != ord("\t"):
        either = " or ".join(repr(chr(separator)) for separator in best)
        raise InputError(f"{path}: could be separated by {either}; choose with --separator")
    return best[0] if best else BLANKS


def _header(
    path: Path, rows: list[Row], width: int, required: bool, is_header: Callable[[list[str]], bool]
) -> Row | None:
    top = rows[:_HEADER_WITHIN]
    for i, row in enumerate(top):
        below = rows[i + 1 :]
        if not is_header(row.cells) or (not required and _holds_numbered_names(path, row, below)):
            continue
        above = (other for other in top[:i] if len(other.cells) == width and not other.hashed)
        like_data = next((other for other in above if not _unlike(other, below)), None)
        if like_data and not required:
            raise InputError(
                f"{path}, line {row.line}: reads like a header, but line {like_data.line} above it "
                "reads like data. Pass --no-header; or --header if that line is one; or put '# ' "
                "before it"
            )
        return like_data or row
    for i, row in enumerate(top):
        if len(row.cells) == width and (not row.hashed or _unlike(row, rows[i + 1 :])):
            return row if required or _unlike(row, rows[i + 1 :]) else None
    return None


def _holds_numbered_names(path: Path, row: Row, below: list[Row]) -> bool:
    """`node1,node2` is a header above other names, but an edge above `node2,node3`."""
    stems = {cell: match[1] for cell in row.cells if (match := re.fullmatch(_NUMBERED, cell))}
    others = {cell for other in below if other.cells != row.cells for cell in other.cells}
    if stems.keys() & others:
        return True
    if {match[1] for cell in others if (match := re.fullmatch(_NUMBERED, cell))} & {
        *stems.values()
    }:
        raise InputError(
            f"{path}, line {row.line}: could be a header or data; pass --header or --no-header"
        )
    return False


def _unlike(row: Row, below: list[Row]) -> bool:
    """Whether the row is all words, never used again, above columns of numbers."""
    rest = [
        other.cells for other in below if len(other.cells) == len(row.cells) and not other.hashed
    ]
    if not rest or any(is_number(cell) or cell.lower() in _MISSING_VALUES for cell in row.cells):
        return False
    numeric = [all(map(is_number, column)) for column in zip(*rest, strict=True)]
    used_again = not set(row.cells).isdisjoint(cell for cells in rest for cell in cells)
    return not used_again and (all(numeric) or (any(numeric) and len(rest) > 2))


def _commented_header(
    opening: bytes,
    rows: list[Row],
    dialect: Dialect,
    width: int,
    is_header: Callable[[list[str]], bool],
) -> Row | None:
    """`# src dst weight`, just above the data."""
    lines = opening.splitlines()
    if not rows or not 1 < rows[0].line <= len(lines):
        return None
    comment = lines[rows[0].line - 2].decode(errors="replace").lstrip("#% ")
    separator = None if dialect.separator == BLANKS else chr(dialect.separator)
    cells = [cell.strip() for cell in comment.split(separator)]
    return Row(0, cells, True) if len(cells) == width and is_header(cells) else None
