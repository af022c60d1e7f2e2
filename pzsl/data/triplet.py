"""What every annotation reader yields."""

import unicodedata
from typing import NamedTuple

# x1, y1, x2, y2 in pixels.
Box = tuple[float, float, float, float]
MOST_PIXELS = 1e7


class Label(NamedTuple):
    """`node` is the graph node that the file gives: "" if it says none, None if it does not say."""

    name: str
    node: str | None = None


class Triplet(NamedTuple):
    image: str
    subject: Label
    predicate: Label
    object: Label
    boxes: tuple[Box, Box] | None = None


class Skipped(NamedTuple):
    """In place of a triplet that is of no use."""

    reason: str


def clean_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name.lower()).replace("_", " ").split())
