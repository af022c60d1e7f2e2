"""The rows of a CSV or TSV table, under its header."""

import csv
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from graphstore import InputError
from graphstore.files import open_text
from pzsl.data.readers.fields import (
    Columns,
    Fields,
    RecordError,
    Records,
    bounded_lines,
    plain_name,
)

_HEADER_WITHIN = 100


def read_rows(path: Path, columns: Columns) -> Records:
    with open_text(path) as stream:
        lines = bounded_lines(stream, path)
        header_line, separator, titles = _find_header(lines, path, columns)
        header, first_title = columns.known(titles), plain_name(titles[0])
        rows = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
        try:
            while True:
                line = header_line + rows.line_num + 1
                if (row := next(rows, None)) is None:
                    return
                cells = [cell.strip() for cell in row]
                # Joined files repeat their header.
                if any(cells) and (
                    plain_name(row[0]) != first_title or columns.known(row) != header
                ):
                    yield "line", line, _fields(cells, titles, header)
        except (csv.Error, RecordError) as error:
            hint = " (is a quote left open?)" if isinstance(error, csv.Error) else ""
            raise InputError(f"{path}, line {line}: {error}{hint}") from None


def _find_header(lines: Iterator[str], path: Path, columns: Columns) -> tuple[int, str, list[str]]:
    for number, line in enumerate(islice(lines, _HEADER_WITHIN), start=1):
        names = {mark: list(filter(None, columns.known(line.split(mark)))) for mark in "\t,;|"}
        separator, header = max(names.items(), key=lambda each: len(each[1]))
        if len(header) < columns.least_in_header:
            continue
        for name in columns.required:
            if name not in header:
                raise InputError(f"{path}, line {number}: the header lacks the column {name}")
        for name in header:
            if header.count(name) > 1:
                raise InputError(f"{path}, line {number}: the header has {name} twice")
        return number, separator, line.split(separator)
    wanted = ", ".join(columns.required or filter(None, [columns.bare]))
    raise InputError(
        f"{path}: no header with the columns ({wanted}) in the first {_HEADER_WITHIN} lines "
        "(separate them by tabs, commas, semicolons or bars)"
    )


def _fields(cells: list[str], titles: list[str], header: list[str]) -> Fields:
    if any(cells[len(header) :]):
        raise RecordError(f"has {len(cells)} fields, but the header has {len(header)}")
    for name, cell in zip(header, cells, strict=False):
        if name and ("\n" in cell or "\r" in cell):
            raise RecordError(f"{name} runs over several lines (is a quote left open?)")
    # Spreadsheets leave out a row's last cells when they are empty.
    return dict(zip(titles, cells + [""] * len(titles), strict=False))
