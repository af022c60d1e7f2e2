"""Choosing the unseen predicates, and dividing the images by them."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from graphstore import InputError, derive_seed

Pool = Literal["test", "development"]

UNSEEN_SHARE = 0.1
UNSEEN_COUNTS = range(10, 301)
VALIDATION_SHARE = 0.05
MOST_VALIDATION_IMAGES = 5000


def choose_unseen(counts: Counter[str], seed: int, pool: Pool) -> list[str]:
    """About a tenth of the predicates, drawn from those with 10 to 300 instances.

    A fixed third of those is for development and the rest for test, whatever the seed, so that
    tuning never scores a predicate that a published split holds out.
    """
    eligible = _shuffled((name for name, count in counts.items() if count in UNSEEN_COUNTS), 0)
    cut = len(eligible) // 3
    candidates = eligible[:cut] if pool == "development" else eligible[cut:]
    if not candidates:
        raise InputError(
            f"too few predicates have 10 to 300 instances for the {pool} pool; "
            "name the unseen ones with --unseen"
        )
    return _shuffled(candidates, seed, "unseen")[: max(1, round(UNSEEN_SHARE * len(counts)))]


def split_images(images: set[str], with_unseen: set[str], seed: int) -> dict[str, str]:
    """Every image with an unseen predicate is a test image; a few of the rest validate."""
    rest = _shuffled(images - with_unseen, seed, "validation")
    held = min(MOST_VALIDATION_IMAGES, int(VALIDATION_SHARE * len(rest)))
    return (
        dict.fromkeys(with_unseen, "test")
        | dict.fromkeys(rest[:held], "validation")
        | dict.fromkeys(rest[held:], "train")
    )


def _shuffled(names: Iterable[str], seed: int, purpose: str = "pools") -> list[str]:
    # Ordered by hash, which no library release or file order can change.
    return sorted(names, key=lambda name: derive_seed(seed, purpose, name))
