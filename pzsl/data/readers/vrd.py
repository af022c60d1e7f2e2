"""Triplets from the JSON files of the Visual Relationship Detection dataset."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from graphstore import InputError
from pzsl.data.readers.boxes import corners
from pzsl.data.readers.json_files import Name, Pixels, decode, read_typed
from pzsl.data.triplet import Label, Triplet, clean_name


class _Entity(msgspec.Struct):
    category: int
    bbox: tuple[Pixels, Pixels, Pixels, Pixels]


class _Relation(msgspec.Struct):
    subject: _Entity
    predicate: int
    object: _Entity


def read_vrd(files: list[Path]) -> Iterator[Triplet]:
    """`files` are `annotations_*.json`, beside `objects.json` and `predicates.json`."""
    objects, predicates = (
        numbered(read_typed(files[0].with_name(name), list[Name]))
        for name in ("objects.json", "predicates.json")
    )
    for file in files:
        for image, raw in read_typed(file, dict[str, msgspec.Raw]).items():
            place = f"{file}, image {image}"
            for relation in decode(raw, list[_Relation], place):
                first, second = relation.subject, relation.object
                try:
                    yield Triplet(
                        image,
                        objects[first.category],
                        predicates[relation.predicate],
                        objects[second.category],
                        (corners(first.bbox, "yyxx"), corners(second.bbox, "yyxx")),
                    )
                except KeyError as error:
                    raise InputError(
                        f"{place}: label {error} is not in objects.json or predicates.json"
                    ) from None


def numbered(names: list[str]) -> dict[int, Label]:
    """Not a list, where a negative number would count from the end."""
    return dict(enumerate(Label(clean_name(name)) for name in names))
