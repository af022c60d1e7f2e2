"""The rows of a CSV or TSV table, under its header."""

from pathlib import Path
from typing import NamedTuple

from graphstore import InputError
from graphstore.files import LONGEST_LINE, open_bytes, refuse_other_formats
from graphstore.progress import note
from graphstore.tables.blocks import Dialect, blocks_after, first_block
from pzsl.data.readers.fields import Columns, Fields, RecordError, Records, plain_name

_HEADER_WITHIN = 100
_OPENING_BYTES = 1 << 20


class _Header(NamedTuple):
    line: int
    separator: int
    titles: list[str]
    # The proper name of each title, or "".
    names: list[str]


def read_rows(path: Path, columns: Columns) -> Records:
    refuse_other_formats(path, "CSV or JSON Lines")
    with open_bytes(path) as stream:  # Once, since it may be a pipe.
        lines = (stream.read(_OPENING_BYTES) + stream.readline(LONGEST_LINE)).splitlines(True)
        header_line, separator, titles, header = _find_header(lines, path, columns)
        first_title, comments = plain_name(titles[0]), 0
        body = b"".join(lines[header_line:])
        for block in blocks_after(body, stream, path, Dialect(separator), header_line + 1):
            comments += block.comments
            for line, row in block.rows():
                cells = [cell.strip() for cell in row]
                # Joined files repeat their header.
                is_header = plain_name(cells[0]) == first_title and columns.known(cells) == header
                if any(cells) and not is_header:
                    try:
                        yield "line", line, _fields(cells, titles, header)
                    except RecordError as error:
                        raise InputError(f"{path}, line {line}: {error}") from None
    if comments:
        note(f"{path}: {comments:,} comment line(s) skipped")


def _find_header(lines: list[bytes], path: Path, columns: Columns) -> _Header:
    def split(line: int, text: bytes, mark: int) -> _Header:
        # A line at a time, so that a quote in a title hides nothing.
        rows = first_block(text + b"\n", path, Dialect(mark, False), line)[0].rows()
        unnamed = len(text.rstrip(b"\r\n")) - len(text.rstrip(b"\r\n" + bytes([mark])))
        titles = [*next(rows, (line, [""]))[1], *[""] * unnamed]
        return _Header(line, mark, titles, columns.known(titles))

    def merit(each: _Header) -> tuple[bool, bool, bool, int, int]:
        """A title may name one column, and a comment all. Of the rest, the first is the header."""
        known, is_comment = set(each.names) - {""}, each.titles[0].startswith("#")
        return (
            set(columns.required) <= known,
            len(known) > 1,
            not is_comment,
            -each.line,
            len(known),
        )

    numbered = enumerate(lines[:_HEADER_WITHIN], start=1)
    candidates = [split(line, text, mark) for line, text in numbered for mark in b"\t,;|"]
    likely = (each for each in candidates if merit(each)[-1] >= columns.least_in_header)
    if not (header := max(likely, key=merit, default=None)):
        wanted = ", ".join(columns.required or filter(None, [columns.bare]))
        raise InputError(
            f"{path}: no header with the columns ({wanted}) in the first {_HEADER_WITHIN} lines "
            "(separate them by tabs, commas, semicolons or bars)"
        )
    for name in columns.required:
        if name not in header.names:
            raise InputError(f"{path}, line {header.line}: the header lacks the column {name}")
    for name in filter(None, header.names):
        if header.names.count(name) > 1:
            raise InputError(f"{path}, line {header.line}: the header has {name} twice")
    return header


def _fields(cells: list[str], titles: list[str], header: list[str]) -> Fields:
    if any(cells[len(header) :]):
        raise RecordError(f"has {len(cells)} fields, but the header has {len(header)}")
    for name, cell in zip(header, cells, strict=False):
        if name and ("\n" in cell or "\r" in cell):
            raise RecordError(f"{name} runs over several lines (is a quote left open?)")
    # Spreadsheets leave out a row's last cells when they are empty.
    return dict(zip(titles, cells + [""] * len(titles), strict=False))
