"""Test pairs drawn at random, with the model's answers."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from pzsl.data.images import ImageFolder, UnreadableImageError, read_image
from pzsl.evaluation.evaluate import Evaluation

_UNSEEN_SHOWN, _SEEN_SHOWN, _ANSWERS = 8, 4, 5
_THUMBNAIL = 360
# As in the paper's Fig. 3.
_SUBJECT, _OBJECT = "#1f5fd0", "#f2b600"


class Sample(NamedTuple):
    subject: str
    predicate: str
    object: str
    is_seen: bool
    among_all: list[str]
    among_unseen: list[str]
    # The seen predicates that speak for the best unseen answer.
    reasons: list[str]
    picture: Image.Image | None


def samples(evaluation: Evaluation, photos: ImageFolder | None) -> list[Sample]:
    dataset, random = evaluation.dataset, np.random.default_rng(0)
    groups = (evaluation.unseen_rows, _UNSEEN_SHOWN), (evaluation.seen_rows, _SEEN_SHOWN)
    rows = np.concatenate([random.permutation(group)[:count] for group, count in groups])
    found = []
    every = evaluation.scores(rows)[0]
    best = dataset.num_seen + every[:, dataset.num_seen :].argmax(axis=1)
    reasons = evaluation.model.reasons(evaluation.inputs.pairs(rows), best.tolist())
    for row, scores, near in zip(rows, every, reasons, strict=True):
        order, (subject, object_) = np.argsort(-scores, kind="stable"), dataset.name[row]
        among_all, among_unseen = (
            [dataset.predicates[i] for i in order[order >= first][:_ANSWERS]]
            for first in (0, dataset.num_seen)
        )
        true, picture = dataset.predicate[row], None
        if dataset.boxes is not None:
            picture = _picture(dataset.boxes[row], dataset.images[dataset.image[row]], photos)
        words = dataset.names[subject], dataset.predicates[true], dataset.names[object_]
        found.append(
            Sample(*words, true < dataset.num_seen, among_all, among_unseen, [*near], picture)
        )
    return found


def _picture(boxes: np.ndarray, image: str, photos: ImageFolder | None) -> Image.Image:
    """The boxes on their photo, or else on their own."""
    scale = 0.9 * _THUMBNAIL / np.ptp(boxes.reshape(-1, 2), axis=0).max()
    shown = (boxes - np.tile(boxes[:, :2].min(axis=0), 2)) * scale + 0.05 * _THUMBNAIL
    picture = Image.new(
        "RGB", tuple((shown[:, 2:].max(axis=0) + 0.05 * _THUMBNAIL).astype(int)), "#eee"
    )
    if photos and image in photos:
        with suppress(UnreadableImageError):
            picture = read_image(photos[image])
            width = picture.width
            picture.thumbnail((_THUMBNAIL, _THUMBNAIL))
            shown = boxes * picture.width / width
    for box, colour in zip(shown.tolist(), (_SUBJECT, _OBJECT), strict=True):
        ImageDraw.Draw(picture).rectangle(box, outline=colour, width=3)
    return picture
