"""A user's table of which labels lie under which, and which exclude each other."""

from pathlib import Path
from typing import NamedTuple

from graphstore import InputError
from pzsl.data.readers.fields import Columns, Fields, RecordError, or_empty
from pzsl.data.readers.records import read_records

_MOST_ROWS = 1_000_000
_COLUMNS = Columns(
    required=("label",),
    optional={"parent", "excludes"},
    aliases={"child": "label", "predicate": "label", "hypernym": "parent", "exclusion": "excludes"},
    least_in_header=2,
)


class Links(NamedTuple):
    """Either of the last two may be empty."""

    label: str
    parent: str
    excludes: str


def read_links(path: Path) -> list[Links]:
    found = list[Links]()

    def links(fields: Fields) -> Links:
        if len(found) == _MOST_ROWS:
            raise RecordError(f"is over the limit of {_MOST_ROWS:,} rows")
        others = (fields.get(name, "") for name in Links._fields[1:])
        return Links(fields["label"], *map(or_empty, others))

    for each in read_records(path, _COLUMNS, links):
        found.append(each)
    if not any(each.parent or each.excludes for each in found):
        raise InputError(f"{path}: no label has a parent or excludes another")
    return found
