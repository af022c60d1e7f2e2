"""A box in a record: four named fields, or one field of four numbers in a stated format."""

import math
import re
from collections.abc import Sequence
from functools import cache

from pzsl.choices import BoxFormat
from pzsl.data.readers.fields import Fields, RecordError
from pzsl.data.triplet import MOST_PIXELS, Box

# The formats that a set of names may hold, the usual one first.
_NAMED: dict[tuple[str, ...], tuple[BoxFormat, ...]] = {
    ("x1", "y1", "x2", "y2"): ("xyxy",),
    ("xmin", "ymin", "xmax", "ymax"): ("xyxy",),
    ("x_min", "y_min", "x_max", "y_max"): ("xyxy",),
    ("left", "top", "right", "bottom"): ("xyxy",),
    ("x", "y", "w", "h"): ("xywh", "cxcywh"),
    ("x", "y", "width", "height"): ("xywh", "cxcywh"),
    ("left", "top", "width", "height"): ("xywh",),
    ("cx", "cy", "w", "h"): ("cxcywh",),
}
_WHOLE = "box", "bbox"


def box_fields(prefix: str = "") -> set[str]:
    return {prefix + name for names in (_WHOLE, *_NAMED) for name in names}


def corners(numbers: Sequence[float], box_format: BoxFormat) -> Box:
    a, b, c, d = numbers
    match box_format:
        case "xyxy":
            return a, b, c, d
        case "xywh":
            return a, b, a + c, b + d
        case "cxcywh":
            return a - c / 2, b - d / 2, a + c / 2, b + d / 2
        case "yyxx":
            return c, a, d, b


def read_box(fields: Fields, prefix: str, stated: BoxFormat | None) -> Box | None:
    """None if the record has no field for one."""
    if not (layout := _layout(tuple(fields), prefix, stated)):
        return None
    names, box_format = layout
    cells = [fields[name] for name in names]
    if len(names) == 1:
        cells, names = re.findall(r"[^\s,;()\[\]]+", cells[0]), names * 4
        if len(cells) != 4:
            raise RecordError(f"{names[0]} is {fields[names[0]][:40]!r}, not four numbers")
    box = corners(list(map(_number, cells, names)), box_format)
    if box[2] < box[0] or box[3] < box[1]:
        raise RecordError(
            f"{prefix}box ends before it starts"
            + ("; x2 and y2 are corners, not sizes" if box_format == "xyxy" else "")
        )
    return box


@cache
def _layout(
    present: tuple[str, ...], prefix: str, stated: BoxFormat | None
) -> tuple[list[str], BoxFormat] | None:
    sets = [([prefix + name for name in names], formats) for names, formats in _NAMED.items()]
    names, formats = max(sets, key=lambda each: len(set(each[0]) & set(present)))
    missing = [name for name in names if name not in present]
    if not missing:
        if stated and stated not in formats:
            raise RecordError(f"{', '.join(names)} are {formats[0]}, but --box-format is {stated}")
        return names, stated or formats[0]
    for name in (prefix + whole for whole in _WHOLE):
        if name in present:
            if not stated:
                raise RecordError(f"{name} needs --box-format: xyxy, xywh, cxcywh or yyxx")
            return [name], stated
    if len(missing) < 4:
        raise RecordError(f"lacks {missing[0]}")
    return None


def _number(cell: str, name: str) -> float:
    try:
        value = float(cell)
    except ValueError:
        value = math.nan
    if not abs(value) < MOST_PIXELS:
        raise RecordError(f"{name} is {cell[:40]!r}, not a number of pixels such as 12 or 12.5")
    return value
