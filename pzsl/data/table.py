"""Triplets from a CSV or TSV table."""

import csv
import math
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

from graphstore import InputError
from graphstore.files import open_text
from pzsl.data.triplet import Box, Label, Triplet, clean_name

_ROLES = ("subject", "predicate", "object")
_REQUIRED = ("image", *_ROLES)
_CORNERS = ("x1", "y1", "x2", "y2")
_BOX_COLUMNS = [f"{role}_{corner}" for role in ("subject", "object") for corner in _CORNERS]
_KNOWN = {*_REQUIRED, *_BOX_COLUMNS, *(f"{role}_synset" for role in _ROLES)}
_HEADER_WITHIN = 100
_LONGEST_LINE = 1 << 20


def read_table(path: Path) -> Iterator[Triplet]:
    with open_text(path) as stream:
        lines = _lines(stream, path)
        line, separator, header = _find_header(lines, path)
        rows = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
        header_line = line
        try:
            while True:
                line = header_line + rows.line_num + 1
                if (row := next(rows, None)) is None:
                    return
                cells = [cell.strip() for cell in row]
                # Joined files repeat their header.
                if any(cells) and not (
                    "predicate" in map(str.lower, cells) and _columns(row) == header
                ):
                    yield _triplet(_fields(cells, header))
        except (csv.Error, _RowError) as error:
            hint = " (is a quote left open?)" if isinstance(error, csv.Error) else ""
            raise InputError(f"{path}, line {line}: {error}{hint}") from None


class _RowError(Exception):
    pass


def _lines(stream: TextIO, path: Path) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: stream.readline(_LONGEST_LINE), ""), start=1):
        if len(line) == _LONGEST_LINE:
            raise InputError(f"{path}, line {number}: is over {_LONGEST_LINE:,} characters long")
        yield line


def _columns(cells: list[str]) -> list[str]:
    names = (re.sub(r"[\s_-]+", "_", cell.strip(" \"'#\r\n").lower()) for cell in cells)
    return ["image" if name == "image_id" else name for name in names]


def _find_header(lines: Iterator[str], path: Path) -> tuple[int, str, list[str]]:
    for number, line in enumerate(islice(lines, _HEADER_WITHIN), start=1):
        for separator in "\t,;|":
            header = _columns(line.split(separator))
            if not set(_ROLES) <= set(header):
                continue
            has_boxes = any(name in header for name in _BOX_COLUMNS)
            for name in [*_REQUIRED, *(_BOX_COLUMNS if has_boxes else [])]:
                if name not in header:
                    raise InputError(f"{path}, line {number}: the header lacks the column {name}")
            for name in _KNOWN:
                if header.count(name) > 1:
                    raise InputError(f"{path}, line {number}: the header has {name} twice")
            return number, separator, header
    raise InputError(
        f"{path}: no header with the columns image_id, subject, predicate and object in the first "
        f"{_HEADER_WITHIN} lines (separate them by tabs, commas, semicolons or bars)"
    )


def _fields(cells: list[str], header: list[str]) -> dict[str, str]:
    if any(cells[len(header) :]):
        raise _RowError(f"has {len(cells)} fields, but the header has {len(header)}")
    # Spreadsheets leave out a row's last cells when they are empty.
    padded = cells + [""] * len(header)
    fields = {name: cell for name, cell in zip(header, padded, strict=False) if name in _KNOWN}
    for name, cell in fields.items():
        if name in _REQUIRED and not cell:
            raise _RowError(f"{name} is empty")
        if "\n" in cell or "\r" in cell:
            raise _RowError(f"{name} runs over several lines (is a quote left open?)")
    return fields


def _triplet(fields: dict[str, str]) -> Triplet:
    subject, predicate, object_ = (
        Label(clean_name(fields[role]), fields.get(f"{role}_synset")) for role in _ROLES
    )
    boxes = (_box(fields, "subject"), _box(fields, "object")) if "subject_x1" in fields else None
    return Triplet(fields["image"], subject, predicate, object_, boxes)


def _box(fields: dict[str, str], role: str) -> Box:
    x1, y1, x2, y2 = (_number(fields, f"{role}_{corner}") for corner in _CORNERS)
    if x2 < x1 or y2 < y1:
        raise _RowError(f"the {role}'s box ends before it starts; x2 and y2 are corners, not sizes")
    return x1, y1, x2, y2


def _number(fields: dict[str, str], name: str) -> float:
    try:
        value = float(fields[name])
    except ValueError:
        value = math.nan
    if not abs(value) < 1e7:
        raise _RowError(f"{name} is {fields[name]!r}, not a number of pixels such as 12 or 12.5")
    return value
