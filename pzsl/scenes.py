"""Generated scenes of two shapes in a spatial relation, for the demo."""

import csv
import random
from pathlib import Path

from PIL import Image, ImageDraw

from pzsl.data.triplet import Box

SIZE = 160
TABLE = "triplets.csv"

# Each layout places the subject relative to the object: an offset in x and y, and the two radii.
_LAYOUTS = {
    "above.r.02": (0, -70, 20, 20),
    "below.r.01": (0, 70, 20, 20),
    "left.r.01": (-70, 0, 20, 20),
    "right.r.04": (70, 0, 20, 20),
    "inside.r.02": (0, 0, 12, 52),
    "surround.v.01": (0, 0, 52, 12),
    "touch.v.05": (48, 0, 24, 24),
    "overlap.v.02": (18, 18, 28, 28),
    "far.r.02": (105, 105, 12, 12),
}
# Held out of training. Each is drawn like a seen predicate of similar meaning.
UNSEEN = {
    "overhead.r.01": "above.r.02",
    "underneath.r.02": "below.r.01",
    "enclose.v.03": "surround.v.01",
    "border.v.05": "touch.v.05",
}
# What the object is to the subject, where that is not the same relation.
_OPPOSITES = [
    ("above.r.02", "below.r.01"),
    ("left.r.01", "right.r.04"),
    ("inside.r.02", "surround.v.01"),
]
_CONVERSE = dict(_OPPOSITES) | {second: first for first, second in _OPPOSITES}
_SIDES = {"circle": 64, "triangle": 3, "square": 4, "hexagon": 6}


def generate_scenes(folder: Path, count: int, seed: int = 0) -> None:
    """Write `count` pictures and their table of triplets."""
    rng = random.Random(seed)
    predicates = [*_LAYOUTS, *_LAYOUTS, *UNSEEN]
    corners = [f"{role}_{c}" for role in ("subject", "object") for c in ("x1", "y1", "x2", "y2")]
    with (folder / TABLE).open("w", newline="") as stream:
        table = csv.writer(stream)
        table.writerow(["image", "subject", "predicate", "object", "predicate_synset", *corners])
        for number in range(count):
            synset = predicates[number % len(predicates)]
            layout, name = UNSEEN.get(synset, synset), f"{number:04}.png"
            shapes, boxes = rng.sample(list(_SIDES), 2), _place(layout, rng)
            _paint(shapes, boxes, rng).save(folder / name)
            for first, second, node in ((0, 1, synset), (1, 0, _CONVERSE.get(layout, layout))):
                words = shapes[first], node.partition(".")[0], shapes[second]
                table.writerow([name, *words, node, *boxes[first], *boxes[second]])


def _place(layout: str, rng: random.Random) -> list[Box]:
    dx, dy, *radii = _LAYOUTS[layout]
    boxes: list[Box] = []
    for side, radius in zip((0.5, -0.5), radii, strict=True):
        x, y = (round(SIZE / 2 + side * offset + rng.uniform(-5, 5)) for offset in (dx, dy))
        radius = round(radius * rng.uniform(0.85, 1.15))
        boxes.append((x - radius, y - radius, x + radius, y + radius))
    return boxes


def _paint(shapes: list[str], boxes: list[Box], rng: random.Random) -> Image.Image:
    image = Image.new("RGB", (SIZE, SIZE), tuple(rng.randrange(200, 256) for _ in "rgb"))
    canvas = ImageDraw.Draw(image)
    larger_first = sorted(zip(shapes, boxes, strict=True), key=lambda item: item[1][0] - item[1][2])
    for shape, (x1, y1, x2, y2) in larger_first:
        circle = (x1 + x2) / 2, (y1 + y2) / 2, (x2 - x1) / 2
        colour = tuple(rng.randrange(190) for _ in "rgb")
        canvas.regular_polygon(circle, _SIDES[shape], fill=colour, outline="black")
    return image
