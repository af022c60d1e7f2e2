"""What every annotation reader yields."""

from typing import NamedTuple

# x1, y1, x2, y2 in pixels.
Box = tuple[float, float, float, float]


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


def clean_name(name: str) -> str:
    return " ".join(name.lower().split())
