"""What a prediction starts from, and what it holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from PIL import Image

from pzsl.data.triplet import Box
from pzsl.tables import Table, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Kind = Literal["seen", "unseen", "added", "coarse"]


class Scene(NamedTuple):
    """A row for each box. A name may be empty."""

    boxes: np.ndarray
    names: Sequence[str]
    confidences: np.ndarray

    @property
    def pairs(self) -> np.ndarray:
        """Every ordered one. A box with itself gives its entity scores, and no triplet."""
        return np.indices([len(self.boxes)] * 2).reshape(2, -1).T


class Entity(NamedTuple):
    """`number` is the box's place in the list, from 0. A name that was given has confidence 1."""

    number: int
    name: str
    box: Box
    confidence: float

    def __str__(self) -> str:
        return f"{printable(self.name)} #{self.number}"


class Relation(NamedTuple):
    subject: Entity
    predicate: str
    object: Entity
    kind: Kind
    # The predicate's, for this pair.
    probability: float
    # The sum of the three log-probabilities.
    score: float


@dataclass(frozen=True)
class Prediction:
    name: str
    image: Image.Image = field(repr=False)
    entities: list[Entity]
    # The best first.
    triplets: list[Relation]
    # For each zero-shot triplet: the seen predicates that speak for it, with their shares.
    reasons: dict[Relation, dict[str, float]] = field(default_factory=dict)
    # If they were asked for: the words for each of the triplets' pairs.
    descriptions: dict[tuple[Entity, Entity], str] = field(default_factory=dict)

    def __str__(self) -> str:
        title = f"{printable(self.name)}: {len(self.entities)} boxes"
        header = ["subject", "predicate", "object", "kind", "probability", "score"]
        rows = [
            [*map(str, each[:3]), self._kind(each), f"{each.probability:.3f}", f"{each.score:.2f}"]
            for each in self.triplets
        ]
        if not rows:
            return f"{title}, {'and no answer' if self.entities[1:] else 'so no pair'}"
        said = (f"\n{s}, {o}: {printable(words)}" for (s, o), words in self.descriptions.items())
        return (
            str(Table(title, header, rows, worded=4))
            + "\n" * bool(self.descriptions)
            + "".join(said)
        )

    def _kind(self, triplet: Relation) -> str:
        near = " + ".join(self.reasons.get(triplet, ()))
        return f"{triplet.kind}, near {near}" if near else triplet.kind

    def as_json(self) -> dict[str, Any]:
        triplets = [
            each._asdict()
            | {"subject": each.subject._asdict(), "object": each.object._asdict()}
            | {"reasons": self.reasons.get(each, {})}
            for each in self.triplets
        ]
        entities = [each._asdict() for each in self.entities]
        descriptions = [
            {"subject": subject.number, "object": object_.number, "text": text}
            for (subject, object_), text in self.descriptions.items()
        ]
        found = {"image": self.name, "entities": entities, "triplets": triplets}
        return found | {"descriptions": descriptions}

    def draw(self) -> "Figure":
        from pzsl.prediction.drawing import draw

        return draw(self.image, self.entities, self.triplets)
