"""Records with named fields, from a table, JSON Lines or a JSON list."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from graphstore import InputError
from graphstore.files import format_suffix, numbered_lines
from graphstore.progress import note
from pzsl.data.readers.delimited import read_rows
from pzsl.data.readers.fields import Columns, Fields, RecordError, Records, plain_name
from pzsl.data.readers.json_files import LONGEST_FIELD, decode, read_start, read_typed

T = TypeVar("T")


def read_records(path: Path, columns: Columns, make: Callable[[Fields], T]) -> Iterator[T]:
    suffix = format_suffix(path)
    is_json = suffix in (".json", ".jsonl", ".ndjson")
    # A line of JSON Lines may be a list too, but only of a box's numbers.
    if (is_json or suffix == ".zip") and re.match(rb"\[\s*[^\s\d-]", read_start(path)):
        records = _json_list(path)
    elif is_json:
        records = _json_lines(path)
    else:
        records = read_rows(path, columns)

    @lru_cache(1 << 10)
    def known(titles: tuple[str, ...]) -> list[str]:
        names = columns.known(titles)
        ignored.update(
            plain_name(title) for title, name in zip(titles, names, strict=True) if not name
        )
        return names

    ignored = set[str]()
    for unit, number, record in records:
        try:
            flat = _flattened(record, columns.bare)
            pairs = zip(known(tuple(flat)), flat.values(), strict=True)
            fields = {name: _text(name, each) for name, each in pairs if name and each is not None}
            for name in columns.required:
                if name not in fields:
                    given = [key for key in flat if flat[key] is not None]
                    raise RecordError(f"{name} is missing; its fields are {given!r:.80}")
                if not fields[name]:
                    raise RecordError(f"{name} is empty")
            yield make(fields)
        except RecordError as error:
            raise InputError(f"{path}, {unit} {number}: {error}") from None
    if ignored := ignored - {""}:
        note(f"{path}: ignored {', '.join(map(repr, sorted(ignored)[:12]))}")


def _json_list(path: Path) -> Records:
    # An entry at a time: all of them at once would take several times the file's size.
    for number, raw in enumerate(read_typed(path, list[msgspec.Raw]), start=1):
        yield "entry", number, decode(raw, Any, f"{path}, entry {number}")


def _json_lines(path: Path) -> Records:
    for number, line in numbered_lines(path):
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
    if len(text := str(value).strip()) > LONGEST_FIELD:
        raise RecordError(f"{name} is over {LONGEST_FIELD:,} characters long")
    # An accent may be a character of its own or not. Only a store keeps the two forms apart.
    return text if name.endswith(("node", "synset")) else unicodedata.normalize("NFC", text)
