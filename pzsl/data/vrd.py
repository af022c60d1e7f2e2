"""Triplets from the JSON files of the Visual Relationship Detection dataset."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from graphstore import InputError
from graphstore.files import read_json
from pzsl.data.triplet import Box, Label, Triplet, clean_name
from pzsl.validation import first_problem

_Pixels = Annotated[float, Field(gt=-1e7, lt=1e7)]


class _Entity(BaseModel):
    category: int
    bbox: tuple[_Pixels, _Pixels, _Pixels, _Pixels]

    @property
    def box(self) -> Box:
        top, bottom, left, right = self.bbox
        return left, top, right, bottom


class _Relation(BaseModel):
    subject: _Entity
    predicate: int
    object: _Entity


def read_vrd(source: Path) -> Iterator[Triplet]:
    """`source` is VRD's folder, or one `annotations_*.json` in it."""
    folder = source if source.is_dir() else source.parent
    files = sorted(folder.glob("annotations_*.json")) if source.is_dir() else [source]
    if not files:
        raise InputError(f"{source}: holds no annotations_*.json, so it is not VRD's folder")
    objects, predicates = (
        dict(enumerate(Label(clean_name(name)) for name in _read(folder / file, list[str])))
        for file in ("objects.json", "predicates.json")
    )
    for file in files:
        for image, relations in _read(file, dict[str, list[_Relation]]).items():
            for relation in relations:
                try:
                    yield Triplet(
                        image,
                        objects[relation.subject.category],
                        predicates[relation.predicate],
                        objects[relation.object.category],
                        (relation.subject.box, relation.object.box),
                    )
                except KeyError as error:
                    raise InputError(
                        f"{file}, image {image}: label {error} is not in objects.json or "
                        "predicates.json"
                    ) from None


def _read(file: Path, shape: type) -> Any:
    try:
        return TypeAdapter(shape).validate_python(read_json(file))
    except ValidationError as error:
        raise InputError(f"{file}: {first_problem(error)}") from None
