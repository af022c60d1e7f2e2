"""Triplets from HICO-DET's `instances_*.json`."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from graphstore import InputError
from pzsl.data.readers.json_files import Name, Pixels, read_typed
from pzsl.data.readers.vrd import numbered
from pzsl.data.triplet import Label, Skipped, Triplet

_PERSON, _NO_INTERACTION = Label("person"), Label("no interaction")


class _Pairs(msgspec.Struct):
    boxes_h: list[tuple[Pixels, Pixels, Pixels, Pixels]]
    boxes_o: list[tuple[Pixels, Pixels, Pixels, Pixels]]
    verb: list[int]
    object: list[int]


class _Instances(msgspec.Struct):
    annotation: list[_Pairs]
    filenames: list[str]
    objects: list[Name]
    verbs: list[Name]


def read_hico(files: list[Path]) -> Iterator[Triplet | Skipped]:
    for file in files:
        content = read_typed(file, _Instances)
        objects, verbs = numbered(content.objects), numbered(content.verbs)
        if len(content.filenames) != len(content.annotation):
            raise InputError(f"{file}: `filenames` and `annotation` differ in length")
        for image, pairs in zip(content.filenames, content.annotation, strict=True):
            columns = pairs.verb, pairs.object, pairs.boxes_h, pairs.boxes_o
            if len(set(map(len, columns))) > 1:
                raise InputError(f"{file}, image {image}: its lists differ in length")
            for verb, thing, person_box, thing_box in zip(*columns, strict=True):
                if verb not in verbs or thing not in objects:
                    raise InputError(f"{file}, image {image}: no verb {verb} or no object {thing}")
                if verbs[verb] == _NO_INTERACTION:
                    yield Skipped("no interaction")
                else:
                    boxes = person_box, thing_box
                    yield Triplet(image, _PERSON, verbs[verb], objects[thing], boxes)
