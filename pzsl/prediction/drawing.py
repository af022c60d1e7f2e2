"""A photo with its boxes, an arrow for each of the best pairs, and the triplets beside it."""

from collections.abc import Sequence
from typing import Any

from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from pzsl.charts import SEEN, UNSEEN
from pzsl.prediction.results import Entity, Relation

_ARROWS, _LISTED, _LONGEST_LINE = 5, 20, 60


def draw(image: Image.Image, entities: Sequence[Entity], triplets: Sequence[Relation]) -> Figure:
    figure = Figure((12, min(9, max(4.5, 8 * image.height / image.width))), dpi=110)
    photo = figure.add_axes((0, 0, 2 / 3, 1))
    photo.imshow(image)
    photo.set(xlim=(0, image.width), ylim=(image.height, 0))
    photo.set_axis_off()
    words: dict[str, Any] = {"fontsize": 9, "parse_math": False}
    involved = {each for t in triplets[:_LISTED] for each in (t.subject, t.object)}
    for each in sorted(involved or entities):
        (x1, y1, x2, y2), colour = each.box, colormaps["tab10"](each.number % 10)
        photo.add_patch(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, color=colour, lw=2))
        tag = {"color": colour, "pad": 1}
        photo.text(max(0, x1), max(0, y1), str(each), color="w", va="top", bbox=tag, **words)

    best: dict[frozenset[Entity], Relation] = {}
    for triplet in triplets:
        best.setdefault(frozenset((triplet.subject, triplet.object)), triplet)
    for triplet in list(best.values())[:_ARROWS]:
        start, end = _centre(triplet.subject), _centre(triplet.object)
        arrow = {"arrowstyle": "-|>", "color": "yellow", "lw": 2}
        photo.annotate("", end, start, arrowprops=arrow)
        x, y = ((a + b) / 2 for a, b in zip(start, end, strict=True))
        tag = {"color": "yellow", "pad": 1}
        photo.text(x, y - image.height / 50, triplet.predicate, ha="center", bbox=tag, **words)

    for place, triplet in enumerate(triplets[:_LISTED]):
        line = (
            f"{triplet.probability:.2f}  {triplet.subject}  {triplet.predicate}  {triplet.object}"
        )
        ink = SEEN if triplet.kind == "seen" else UNSEEN
        figure.text(0.68, 0.95 - place * 0.047, line[:_LONGEST_LINE], color=ink, **words)
    return figure


def _centre(entity: Entity) -> tuple[float, float]:
    x1, y1, x2, y2 = entity.box
    return (x1 + x2) / 2, (y1 + y2) / 2
