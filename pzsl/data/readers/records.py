"""Records with named fields, from a table, JSON Lines or a JSON list."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from graphstore import InputError
from graphstore.files import open_text
from graphstore.progress import note
from pzsl.data.readers.delimited import read_rows
from pzsl.data.readers.fields import (
    Columns,
    Fields,
    RecordError,
    Records,
    bounded_lines,
    plain_name,
)
from pzsl.data.readers.json_files import decode, read_start, read_typed

T = TypeVar("T")


def read_records(path: Path, columns: Columns, make: Callable[[Fields], T]) -> Iterator[T]:
    suffix = path.suffix.lower()
    if suffix in (".json", ".zip") and read_start(path).startswith(b"["):
        records = _json_list(path)
    elif suffix in (".json", ".jsonl", ".ndjson"):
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
                if not fields.get(name):
                    raise RecordError(f"{name} is {'empty' if name in fields else 'missing'}")
            yield make(fields)
        except RecordError as error:
            raise InputError(f"{path}, {unit} {number}: {error}") from None
    if ignored := ignored - {""}:
        note(f"{path}: ignored {', '.join(map(repr, sorted(ignored)[:12]))}")


def _json_list(path: Path) -> Records:
    for number, record in enumerate(read_typed(path, list[Any]), start=1):
        yield "entry", number, record


def _json_lines(path: Path) -> Records:
    with open_text(path) as stream:
        for number, line in enumerate(bounded_lines(stream, path), start=1):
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
