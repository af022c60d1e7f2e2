"""The rows of a CSV or TSV table, under its header."""

from pathlib import Path
from typing import NamedTuple

from graphstore import InputError
from graphstore.files import open_bytes, refuse_other_formats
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
        opening = stream.read(_OPENING_BYTES)
        header_line, separator, titles, header = _find_header(opening, path, columns)
        first_title = plain_name(titles[0])
        # Those above the header are no loss, so they are not counted.
        above = b"".join(opening.splitlines(True)[:header_line]) + b"\n"
        comments = -first_block(above, path, Dialect(separator), 1)[0].comments
        for block in blocks_after(opening, stream, path, Dialect(separator)):
            comments += block.comments
            for line, row in block.rows():
                cells = [cell.strip() for cell in row]
                # Joined files repeat their header.
                is_header = plain_name(cells[0]) == first_title and columns.known(cells) == header
                if line > header_line and any(cells) and not is_header:
                    try:
                        yield "line", line, _fields(cells, titles, header)
                    except RecordError as error:
                        raise InputError(f"{path}, line {line}: {error}") from None
    if comments:
        note(f"{path}: {comments:,} comment line(s) skipped")


def _find_header(opening: bytes, path: Path, columns: Columns) -> _Header:
    """The line that names the most columns, since a title or a comment may name some too."""
    text = opening + b"\n" * (len(opening) < _OPENING_BYTES)
    candidates = [
        _Header(line, mark, titles, columns.known(titles))
        for mark in b"\t,;|"
        for line, titles in first_block(text, path, Dialect(mark, False), 1)[0].rows(_HEADER_WITHIN)
        if line <= _HEADER_WITHIN
    ]

    def merit(each: _Header) -> tuple[bool, int, bool, int]:
        is_whole, known = set(columns.required) <= set(each.names), set(each.names) - {""}
        return is_whole, len(known), not each.titles[0].startswith("#"), -each.line

    likely = (each for each in candidates if merit(each)[1] >= columns.least_in_header)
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
