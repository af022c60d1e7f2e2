"""Columns of numbers that stand for texts."""

from collections import Counter
from collections.abc import Iterable
from functools import reduce
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def differs_from_last(columns: Iterable[np.ndarray]) -> np.ndarray:
    """For each row, whether it is not a repeat of the one before."""
    return np.append(True, reduce(np.logical_or, (each[1:] != each[:-1] for each in columns)))


def ranks(texts: list[str]) -> np.ndarray:
    """Numbers that sort and compare as the texts do."""
    return places_in(sorted(set(texts)), texts).astype(np.int32)


def places_in(known: list[str], texts: Iterable[str | None]) -> np.ndarray:
    """-1 for a text that is not known."""
    places: dict[str | None, int] = {text: place for place, text in enumerate(known)}
    return np.array([places.get(text, -1) for text in texts], np.int64)


def counted(values: list[T], places: np.ndarray) -> Counter[T]:
    """How often `places` point at each value. Those that they never do are there, with 0."""
    counts = np.bincount(places.ravel(), minlength=len(values)).tolist()
    return Counter(dict(zip(values, counts, strict=True)))
