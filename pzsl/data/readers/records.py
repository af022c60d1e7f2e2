"""Records with named fields, from a table, JSON Lines or a JSON list."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, TextIO, TypeVar

from graphstore import InputError
from graphstore.files import open_text
from graphstore.progress import note
from pzsl.data.readers.json_files import decode, read_start, read_typed

T = TypeVar("T")
Fields = dict[str, str]

_HEADER_WITHIN = 100
_LONGEST_LINE = 1 << 20


class RecordError(Exception):
    """A cause, to which the reader adds the file and the place."""


@dataclass(frozen=True, kw_only=True)
class Columns:
    required: tuple[str, ...] = ()
    optional: Set[str]
    # Other names for them, used where the proper one is absent.
    aliases: dict[str, str] = field(default_factory=dict)
    # So many known names make a line the header, and not a title.
    least_in_header: int
    # The field that a JSON record stands for if it is no object.
    bare: str | None = None

    def known(self, names: Iterable[str]) -> list[str]:
        """Each name in its proper form, or "" if it is none of ours."""
        plain = list(map(_plain, names))
        # Of several other names for one column, the first that `aliases` lists.
        others = {name: other for other, name in reversed(self.aliases.items()) if other in plain}
        aliases = {other: name for name, other in others.items() if name not in plain}
        proper = (aliases.get(name, name) for name in plain)
        return [name if name in self.optional or name in self.required else "" for name in proper]


def read_records(path: Path, columns: Columns, make: Callable[[Fields], T]) -> Iterator[T]:
    suffix = path.suffix.lower()
    if suffix in (".json", ".zip") and read_start(path).startswith(b"["):
        records = _json_list(path)
    elif suffix in (".json", ".jsonl", ".ndjson"):
        records = _json_lines(path)
    else:
        records = _rows(path, columns)

    @lru_cache(1 << 10)
    def known(titles: tuple[str, ...]) -> list[str]:
        names = columns.known(titles)
        ignored.update(_plain(title) for title, name in zip(titles, names, strict=True) if not name)
        return names

    ignored = set[str]()
    for unit, number, record in records:
        try:
            flat = _flattened(record, columns.bare)
            pairs = zip(known(tuple(flat)), flat.values(), strict=True)
            fields = {name: _text(name, each) for name, each in pairs if name and each is not None}
            for name in columns.required:
                if not fields.get(name):
                    raise RecordError(f"{name} is {'empty' if name in fields else 'missing'}")
            yield make(fields)
        except RecordError as error:
            raise InputError(f"{path}, {unit} {number}: {error}") from None
    if ignored := ignored - {""}:
        note(f"{path}: ignored {', '.join(map(repr, sorted(ignored)[:12]))}")


_Records = Iterator[tuple[str, int, Any]]


@lru_cache(1 << 12)
def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip(" \"'#\r\n").lower())


def _lines(stream: TextIO, path: Path) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: stream.readline(_LONGEST_LINE), ""), start=1):
        if len(line) == _LONGEST_LINE:
            raise InputError(f"{path}, line {number}: is over {_LONGEST_LINE:,} characters long")
        yield line


def _json_list(path: Path) -> _Records:
    for number, record in enumerate(read_typed(path, list[Any]), start=1):
        yield "entry", number, record


def _json_lines(path: Path) -> _Records:
    with open_text(path) as stream:
        for number, line in enumerate(_lines(stream, path), start=1):
            if line.strip() == "{":
                raise InputError(f"{path}, line {number}: expected a list, or a record a line")
            if line.strip():
                yield "line", number, decode(line.strip().encode(), Any, f"{path}, line {number}")


def _flattened(record: Any, bare: str | None) -> dict[str, Any]:
    """As a table would hold it: {"subject": {"box": [1, 2]}} has a `subject_box`."""
    flat: dict[str, Any] = {}
    for key, value in record.items() if isinstance(record, dict) else [(bare or "", record)]:
        if isinstance(value, dict):
            flat |= {f"{key}_{inner}": each for inner, each in value.items()}
        else:
            flat[key] = value
    return flat


def _text(name: str, value: Any) -> str:
    if isinstance(value, list) and name.endswith("box"):
        return " ".join(map(str, value))
    if isinstance(value, list | dict):
        raise RecordError(f"{name} holds several values; give a record for each")
    return str(value).strip()


def _rows(path: Path, columns: Columns) -> _Records:
    with open_text(path) as stream:
        lines = _lines(stream, path)
        header_line, separator, titles = _find_header(lines, path, columns)
        header, first_title = columns.known(titles), _plain(titles[0])
        rows = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
        try:
            while True:
                line = header_line + rows.line_num + 1
                if (row := next(rows, None)) is None:
                    return
                cells = [cell.strip() for cell in row]
                # Joined files repeat their header.
                if any(cells) and (_plain(row[0]) != first_title or columns.known(row) != header):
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
