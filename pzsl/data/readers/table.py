"""Triplets from a user's own table, JSON Lines or JSON list."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from pzsl.choices import BoxFormat
from pzsl.data.readers.boxes import box_fields, read_box
from pzsl.data.readers.fields import Columns, Fields, RecordError
from pzsl.data.readers.records import read_records
from pzsl.data.triplet import Label, Triplet, clean_name

_ROLES = "subject", "predicate", "object"
IMAGE_ALIASES = dict.fromkeys(
    ["image_id", "image_name", "image_path", "img", "file", "filename", "file_name", "path"],
    "image",
)
_COLUMNS = Columns(
    required=("image", *_ROLES),
    optional={f"{role}_synset" for role in _ROLES} | box_fields("subject_") | box_fields("object_"),
    aliases=IMAGE_ALIASES | {f"{role}_name": role for role in _ROLES},
    least_in_header=3,
)


def read_table(path: Path, box_format: BoxFormat | None = None) -> Iterator[Triplet]:
    cleaned, with_boxes = cache(clean_name), set[bool]()

    def triplet(fields: Fields) -> Triplet:
        subject, predicate, object_ = (
            Label(cleaned(fields[role]), fields.get(f"{role}_synset")) for role in _ROLES
        )
        first, second = (read_box(fields, role, box_format) for role in ("subject_", "object_"))
        with_boxes.update((bool(first), bool(second)))
        if len(with_boxes) > 1:
            raise RecordError("either every subject and object has a box, or none")
        if box_format and not first:
            raise RecordError("has no subject_box, though --box-format is given")
        boxes = (first, second) if first and second else None
        return Triplet(fields["image"], subject, predicate, object_, boxes)

    return read_records(path, _COLUMNS, triplet)
