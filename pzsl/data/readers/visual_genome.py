"""Triplets from Visual Genome's `relationships.json`, v1.2 or v1.4.

Boxes are taken as each relationship gives them, since one object id can have several. The sizes in
`image_data.json` are sometimes wrong, so it is not read.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import msgspec

from pzsl.data.readers.json_files import Name, Pixels, decode, read_typed
from pzsl.data.triplet import Box, Label, Skipped, Triplet, clean_name


class _Entity(msgspec.Struct, gc=False):
    x: Pixels
    y: Pixels
    w: Pixels
    h: Pixels
    object_id: int | None = None
    name: Name = ""
    names: tuple[Name, ...] = ()
    synsets: tuple[str, ...] = ()

    @property
    def box(self) -> Box:
        return self.x, self.y, self.x + self.w, self.y + self.h


class _Relationship(msgspec.Struct, gc=False):
    subject: _Entity
    predicate: Name
    object: _Entity
    synsets: tuple[str, ...] = ()


class _Image(msgspec.Struct, gc=False):
    image_id: int | str
    relationships: list[_Relationship]


def read_visual_genome(path: Path) -> Iterator[Triplet | Skipped]:
    @cache
    def predicate(phrase: str, synsets: tuple[str, ...]) -> Label:
        name = clean_name(phrase)
        return Label(name, _first_named(name, synsets) or "")

    @cache
    def entity(words: str, synsets: tuple[str, ...]) -> Label:
        name = clean_name(words)
        return Label(name, _first_named(name, synsets))

    # An image at a time: all of them at once would take several times the file's size.
    for number, raw in enumerate(read_typed(path, list[msgspec.Raw]), start=1):
        image = decode(raw, _Image, f"{path}, entry {number}")
        name = str(image.image_id)
        for each in image.relationships:
            first, second = each.subject, each.object
            labels = (
                entity(first.name or "".join(first.names[:1]), first.synsets),
                predicate(each.predicate, each.synsets),
                entity(second.name or "".join(second.names[:1]), second.synsets),
            )
            if first.object_id is not None and first.object_id == second.object_id:
                yield Skipped("relates an object to itself")
            else:
                yield Triplet(name, *labels, (first.box, second.box))


def _first_named(name: str, synsets: tuple[str, ...]) -> str | None:
    """A name such as "sign on pole" has a synset for each noun, in no useful order."""

    def place(synset: str) -> int:
        word = clean_name(synset.partition(".")[0])
        return name.index(word) if word in name else len(name)

    return min(synsets, key=place, default=None)
