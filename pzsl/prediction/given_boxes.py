"""The boxes that a user gives for prediction."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from graphstore import InputError
from pzsl.choices import BoxFormat
from pzsl.data.images import image_key
from pzsl.data.readers.boxes import box_fields, read_box
from pzsl.data.readers.fields import Columns, Fields, RecordError
from pzsl.data.readers.records import read_records
from pzsl.data.readers.table import IMAGE_ALIASES
from pzsl.data.triplet import MOST_PIXELS, Box
from pzsl.geometry import are_fractions, miss_image
from pzsl.prediction.results import Scene

MOST_BOXES = 200
_COLUMNS = Columns(
    optional={"image", "name"} | box_fields() | box_fields("box_"),
    aliases=IMAGE_ALIASES | dict.fromkeys(["label", "class", "category", "object"], "name"),
    least_in_header=2,
    bare="box",
)


class GivenBox(NamedTuple):
    image: str
    box: Box
    name: str


def read_boxes(path: Path, images: list[Path], stated: BoxFormat | None) -> list[list[GivenBox]]:
    """Those of each image, which the file names by its path, its file name, or that name's stem."""

    def given(fields: Fields) -> GivenBox:
        # A `bbox` is corners in some datasets and sizes in others, so that one must be stated.
        box_format = stated or ("xyxy" if "box" in fields else None)
        if not (box := read_box(fields, "", box_format) or read_box(fields, "box_", stated)):
            raise RecordError("has no box: give `box`, or x1, y1, x2 and y2")
        return GivenBox(fields.get("image", ""), box, fields.get("name", ""))

    by_image: dict[str, list[GivenBox]] = {}
    for each in read_records(path, _COLUMNS, given):
        by_image.setdefault(image_key(each.image), []).append(each)
    if "" in by_image:
        if len(by_image) > 1 or len(images) > 1:
            raise InputError(f"{path}: with several images, every box needs an `image`")
        return [by_image[""]]
    claimed: dict[str, Path] = {}
    for image in images:
        names = map(image_key, (str(image), str(image.resolve()), image.name, image.stem))
        if not (name := next(filter(by_image.__contains__, names), None)):
            raise InputError(f"{path}: has no box for {image}")
        if claimed.setdefault(name, image) != image:
            raise InputError(f"{path}: {name} could be {claimed[name]} or {image}")
    boxes = {image: by_image[name] for name, image in claimed.items()}
    return [boxes[image] for image in images]


def given_scene(
    boxes: Any, names: Sequence[str] | None, size: tuple[int, int], image: str
) -> Scene:
    try:
        corners = np.asarray(boxes, np.float32).reshape(len(boxes), 4)
    except (TypeError, ValueError):
        raise InputError(f"{image}: each box must be four numbers, x1, y1, x2 and y2") from None
    if len(corners) > MOST_BOXES:
        raise InputError(f"{image}: has {len(corners):,} boxes; the most is {MOST_BOXES}")
    if len(corners) and are_fractions(corners):
        raise InputError(f"{image}: its boxes are fractions of the image; give pixels")
    faults = {
        "is not made of numbers of pixels": ~(np.abs(corners) < MOST_PIXELS).all(axis=1),
        "is empty; x2 and y2 are corners, not sizes": (corners[:, :2] >= corners[:, 2:]).any(1),
        f"lies outside the image of {size[0]} by {size[1]}": miss_image(corners, size),
    }
    for fault, has_it in faults.items():
        if has_it.any():
            raise InputError(f"{image}: box #{has_it.argmax()} {fault}")
    names = [""] * len(corners) if names is None else [each or "" for each in names]
    if len(names) != len(corners):
        raise InputError(f"{image}: has {len(corners)} boxes, but {len(names)} names")
    return Scene(corners, names, np.ones(len(corners)))
