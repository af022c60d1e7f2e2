"""Choosing the unseen predicates, and dividing the images by them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphstore import Graph, InputError, derive_seed
from pzsl.choices import Pool
from pzsl.data.columns import counted, places_in
from pzsl.data.dataset import Dataset
from pzsl.data.entities import cluster_entities
from pzsl.data.leakage import find_leaks
from pzsl.data.phrases import Wording
from pzsl.data.triplet import clean_name
from pzsl.data.triplet_file import Triplets

UNSEEN_SHARE = 0.1
UNSEEN_COUNTS = range(10, 301)
VALIDATION_SHARE = 0.05
MOST_VALIDATION_IMAGES = 5000
ENTITY_CLUSTERS = 96


@dataclass(frozen=True, kw_only=True)
class Split:
    """`unseen` names the held-out predicates outright, and then none is drawn from the `pool`."""

    seed: int = 0
    pool: Pool = "test"
    unseen: Sequence[str] = ()
    drop_leaks: bool = False


def split_triplets(
    triplets: Triplets, graph: Graph, split: Split, record: Mapping[str, Any], source: Path
) -> dict[str, Any]:
    """The split's part of the manifest. `record` is the part that every split shares."""
    counts = counted(triplets.predicates, triplets.predicate)
    named = {_predicate_named(name, record["predicate_names"], counts) for name in split.unseen}
    unseen = sorted(named or choose_unseen(counts, split.seed, split.pool))
    is_unseen = places_in(unseen, triplets.predicates)[triplets.predicate] >= 0
    test = sorted(+counted(triplets.images, triplets.image[is_unseen]))
    validation = _validation_images(set(triplets.images) - set(test), split.seed)
    in_training_image = places_in(test + validation, triplets.images)[triplets.image] < 0

    leaks = find_leaks(triplets, in_training_image, unseen, Wording(graph))
    withheld = sorted({leak.phrase for leak in leaks if split.drop_leaks})
    is_training = in_training_image & (places_in(withheld, triplets.phrases)[triplets.phrase] < 0)
    seen = sorted(+counted(triplets.predicates, triplets.predicate[is_training]))
    if not seen:
        raise InputError(f"{source}: every image has an unseen predicate; name rarer --unseen")
    is_known = places_in(seen + unseen, triplets.predicates)[triplets.predicate] >= 0
    dropped = {
        "predicate neither held out nor in a training image": ~is_known & ~in_training_image,
        "uses an unseen predicate's word in training": in_training_image & ~is_training,
    }
    # Only training images decide the entity classes.
    mentions = counted(triplets.entities, triplets.entity[is_training])
    del mentions[""]
    return {
        "seed": split.seed,
        "pool": None if named else split.pool,
        "drop_leaks": split.drop_leaks,
        "seen": seen,
        "unseen": unseen,
        "test_images": test,
        "validation_images": validation,
        "entity_clusters": cluster_entities(record["hypernyms"], mentions, ENTITY_CLUSTERS),
        "leaks": [leak._asdict() for leak in leaks],
        "withheld_phrases": withheld,
        "dropped_by_split": {why: int(rows.sum()) for why, rows in dropped.items() if rows.any()},
    }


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


def choose_pretend_unseen(dataset: Dataset, seed: int) -> list[str]:
    """Seen predicates like the unseen ones, and as many, but at most half of those there are."""
    counts = zip(dataset.predicates, dataset.counts("train").tolist(), strict=True)
    eligible = _shuffled((name for name, count in counts if count in UNSEEN_COUNTS), seed, "pilot")
    most = len(dataset.predicates) - dataset.num_seen if len(dataset.rows("validation")) else 0
    return sorted(eligible[: min(most, len(eligible) // 2)])


def _validation_images(images: set[str], seed: int) -> list[str]:
    count = min(MOST_VALIDATION_IMAGES, int(VALIDATION_SHARE * len(images)))
    return sorted(_shuffled(images, seed, "validation")[:count])


def _predicate_named(name: str, names: Mapping[str, list[str]], counts: Counter[str]) -> str:
    spelt = [each for each in counts if clean_name(name) in (each, *names[each])]
    matches = [name] if name in counts else spelt
    if len(matches) != 1:
        cause = f"could be {' or '.join(matches)}" if matches else "is no predicate of the data"
        raise InputError(f"--unseen {name}: {cause}")
    return matches[0]


def _shuffled(names: Iterable[str], seed: int, purpose: str = "pools") -> list[str]:
    # Ordered by hash, which no library release or file order can change.
    return sorted(names, key=lambda name: derive_seed(seed, purpose, name))
