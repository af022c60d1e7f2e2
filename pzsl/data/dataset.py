"""Prepared data: the triplets under one split."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse

from graphstore.storage.metadata import digest
from pzsl.data.columns import differs_from_last, places_in
from pzsl.data.phrases import Phrase
from pzsl.data.triplet_file import Triplets, damaged
from pzsl.manifest import read_manifest

FORMAT_VERSION = 1
MANIFEST = "dataset.json"
REGIONS = "regions"
SPLITS = ("train", "validation", "test")
# All that decides what a model is trained and tested on.
_CONTENT = (
    "triplets_fingerprint",
    "seen",
    "unseen",
    "entity_clusters",
    "predicate_phrases",
    "entity_phrases",
    "validation_images",
    "test_images",
    "withheld_phrases",
)


def fingerprint_of(manifest: dict) -> str:
    return digest([manifest[key] for key in _CONTENT])


class Dataset:
    """Arrays have a row for each triplet. Predicates are numbered seen first, then unseen.

    A few rows are in no split, and their predicate may be -1: go by `rows`.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.manifest = manifest = read_manifest(folder / MANIFEST, FORMAT_VERSION, _CONTENT)
        self.triplets = triplets = Triplets(folder)
        if triplets.fingerprint != manifest["triplets_fingerprint"]:
            raise damaged(folder)
        self.fingerprint = fingerprint_of(manifest)
        self.images, self.image, self.boxes = triplets.images, triplets.image, triplets.boxes
        self.names, self.name = triplets.names, triplets.name

        self.num_seen = len(manifest["seen"])
        self.predicates: list[str] = manifest["seen"] + manifest["unseen"]
        self.predicate = places_in(self.predicates, triplets.predicates)[triplets.predicate]
        clusters = manifest["entity_clusters"]
        self.entities: list[str] = sorted(set(filter(None, clusters.values())))
        # (rows, 2): the subject's, then the object's, or -1 where there is none.
        self.entity = places_in(self.entities, map(clusters.get, triplets.entities))[
            triplets.entity
        ]
        self.predicate_phrases, self.entity_phrases = (
            {name: Phrase(*each) for name, each in manifest[f"{kind}_phrases"].items()}
            for kind in ("predicate", "entity")
        )

        is_validation, is_test = (
            places_in(manifest[f"{split}_images"], self.images) >= 0 for split in SPLITS[1:]
        )
        self._split = (is_validation + 2 * is_test)[self.image]
        is_withheld = places_in(manifest["withheld_phrases"], triplets.phrases) >= 0
        self._split[(self.predicate < 0) | (is_withheld[triplets.phrase] & (self._split == 0))] = -1

        # Rows are sorted, so those about one pair are neighbours.
        ends = self.name if self.boxes is None else self.boxes.reshape(-1, 8)
        self.pair = np.cumsum(differs_from_last([self.image, *ends.T])) - 1

    def rows(self, split: str) -> np.ndarray:
        return np.flatnonzero(self._split == SPLITS.index(split))

    def one_row_a_pair(self, split: str) -> np.ndarray:
        rows = self.rows(split)
        return rows[np.unique(self.pair[rows], return_index=True)[1]]

    def without(self, unwanted: np.ndarray) -> Self:
        """With the rows that are marked in no split."""
        rest = copy.copy(self)
        rest._split = np.where(unwanted, -1, self._split)
        return rest

    def pretending(self, unseen: Sequence[str]) -> Self:
        """With these seen predicates as the unseen ones, tested beside the validation images."""
        pilot = copy.copy(self)
        seen = [name for name in self.predicates[: self.num_seen] if name not in unseen]
        pilot.num_seen, pilot.predicates = len(seen), [*seen, *unseen]
        pilot.predicate = places_in(pilot.predicates, self.triplets.predicates)[
            self.triplets.predicate
        ]
        is_tested = (pilot.predicate >= len(seen)) | (self._split == 1)
        pilot._split = np.where(np.isin(self._split, (0, 1)), 2 * is_tested, -1)
        return pilot

    def counts(self, split: str) -> np.ndarray:
        """Each predicate's triplets."""
        return np.bincount(self.predicate[self.rows(split)], minlength=len(self.predicates))

    def true_of_pairs(self, split: str) -> sparse.csr_array:
        """(pairs, predicates): what that split says of each pair."""
        rows = self.rows(split)
        return sparse.csr_array(
            (np.ones(len(rows), bool), (self.pair[rows], self.predicate[rows])),
            shape=(self.pair[-1] + 1, len(self.predicates)),
        )

    def summary(self) -> str:
        manifest, unseen = self.manifest, len(self.predicates) - self.num_seen
        lines = [
            f"{self.num_seen:,} seen and {unseen:,} unseen predicates, "
            f"{len(self.entities)} entity classes; fingerprint {self.fingerprint}"
        ]
        for split in SPLITS:
            rows = self.rows(split)
            images = len(np.unique(self.image[rows]))
            lines.append(f"{split}: {len(rows):,} triplets in {images:,} images")
        dropped = manifest["dropped"] | manifest["dropped_by_split"]
        lines += [f"dropped {count:,}: {reason}" for reason, count in dropped.items()]
        if merged := manifest["merged_boxes"]:
            lines.append(f"merged {merged:,} boxes into others")
        phrases = [self.predicate_phrases.get(name) for name in self.predicates]
        if outside := [each.text for each in phrases if each and not each.node]:
            lines.append(f"{len(outside):,} predicates have no node, such as {outside[0]!r}")
        return "\n".join([*lines, self._leakage()])

    def _leakage(self) -> str:
        leaks = self.manifest["leaks"]
        if not leaks or self.manifest["withheld_phrases"]:
            return "leakage: no unseen predicate's word is in training"
        counts = {(each["phrase"], each["seen"]): each["triplets"] for each in leaks}
        phrase, seen, unseen = (leaks[0][key] for key in ("phrase", "seen", "unseen"))
        return (
            f"leakage: {sum(counts.values()):,} training triplets use the word of one of "
            f"{len({each['unseen'] for each in leaks})} unseen predicates; most often "
            f"{phrase!r}, labelled {seen!r}, uses that of {unseen!r}"
        )
