"""A source's triplets as columns, and their clean-up."""

from array import array
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from graphstore import InputError
from graphstore.progress import progress
from pzsl.data.columns import differs_from_last, ranks
from pzsl.data.images import SUFFIXES, ImageFolder, is_image
from pzsl.data.merging import merged_boxes
from pzsl.data.triplet import Label, Skipped, Triplet
from pzsl.data.triplet_file import TRIPLETS
from pzsl.data.vocabulary import Classes

_MOST_TO_MERGE = 20_000


class Annotations:
    """The arrays have a row for each triplet, and hold places in `images` and `labels`."""

    def __init__(self, source: Path, triplets: Iterable[Triplet | Skipped]) -> None:
        self.source, self.dropped = source, Counter[str]()
        images, labels = _Numbering(), _Numbering()
        numbers, corners = array("i"), array("f")
        with progress(f"Reading {source.name}", None, "triplets") as bar:
            for each in triplets:
                bar.update()
                if isinstance(each, Skipped):
                    self.dropped[each.reason] += 1
                    continue
                image, subject, predicate, object_, boxes = each
                numbers.extend((images[image], labels[predicate], labels[subject], labels[object_]))
                if boxes:
                    corners.extend(boxes[0] + boxes[1])
        if not numbers and not self.dropped:
            raise InputError(f"{source}: holds no triplets")
        self.images: list[str] = list(images)
        self.labels: list[Label] = list(labels)
        columns = np.frombuffer(numbers, np.int32).reshape(-1, 4)
        self.image, self.predicate, self.entity = columns[:, 0], columns[:, 1], columns[:, 2:]
        # (triplets, 2, 4), or (triplets, 0, 4) without boxes.
        self.boxes = np.frombuffer(corners, np.float32).reshape(len(columns), 2 * bool(corners), 4)
        for name in sorted(images):
            stem, _, suffix = name.rpartition(".")
            if stem in images and f".{suffix.lower()}" in SUFFIXES:
                raise InputError(f"{source}: names one image both {stem} and {name}; use one form")
        is_named = np.array([bool(label.name) for label in self.labels], bool)
        self.keep("empty name", is_named[self.predicate] & is_named[self.entity].all(axis=1))
        self.keep("empty box", np.all(self.boxes[..., :2] < self.boxes[..., 2:], axis=(1, 2)))

    def keep(self, reason: str, wanted: np.ndarray) -> None:
        self.dropped[reason] += len(wanted) - int(wanted.sum())
        if not wanted.any():
            counts = ", ".join(f"{count:,} {why}" for why, count in (+self.dropped).items())
            raise InputError(f"{self.source}: no triplet is left; dropped: {counts}")
        self.take(wanted)

    def take(self, rows: np.ndarray) -> None:
        columns = self.image, self.predicate, self.entity, self.boxes
        self.image, self.predicate, self.entity, self.boxes = (each[rows] for each in columns)

    def rename(self, predicates: Mapping[str, str], entities: Mapping[str, str]) -> None:
        labels = _Numbering()
        predicate, entity = (
            np.array([labels[Label(names.get(name, name), node)] for name, node in self.labels])
            for names in (predicates, entities)
        )
        self.labels = list(labels)
        self.predicate, self.entity = predicate[self.predicate], entity[self.entity]

    def keep_images_in(self, folder: Path) -> None:
        present = ImageFolder(folder)
        is_there = np.array([name in present for name in self.images])
        self.keep("image not in the folder", is_there[self.image])
        with progress("Checking images", len(self.images), "images") as bar:
            readable = []
            for name in self.images:
                readable.append(name in present and is_image(present[name]))
                bar.update()
        self.keep("file is no image", np.array(readable)[self.image])

    def merge_boxes(self, gently: bool) -> int:
        """Returns how many subjects and objects got another box.

        Gently, nesting is no reason to merge, and a pair that would become one box keeps its own.
        """
        if not self.boxes.size:
            return 0
        if (counts := np.bincount(self.image)).max() > _MOST_TO_MERGE:
            raise InputError(
                f"{self.source}: image {self.images[counts.argmax()]} has over "
                f"{_MOST_TO_MERGE:,} triplets, too many to merge; pass --no-merge-boxes"
            )
        names, boxes = ranks([label.name for label in self.labels]), self.boxes.reshape(-1, 4)
        merged = merged_boxes(self.image.repeat(2), names[self.entity].ravel(), boxes, not gently)
        pairs = merged.reshape(-1, 2, 4)
        is_one = np.all(pairs[:, 0] == pairs[:, 1], axis=1)
        if gently:
            pairs[is_one] = self.boxes[is_one]
        self.boxes = pairs
        self.keep("subject and object have one box", ~is_one | gently)
        return int((merged != boxes).any(axis=1).sum())

    def write(self, folder: Path, predicates: Classes, entities: Classes, min_count: int) -> None:
        """Sorted and without duplicates, so that the source's order changes nothing."""
        names = [label.name for label in self.labels]
        predicate, entity = (
            [classes.of_label.get(label, "") for label in self.labels]
            for classes in (predicates, entities)
        )

        def columns() -> dict[str, tuple[list[str], np.ndarray]]:
            subject, object_ = self.entity.T
            return {
                "image": (self.images, self.image),
                "subject": (names, subject),
                "object": (names, object_),
                "predicate": (predicate, self.predicate),
                "subject_entity": (entity, subject),
                "object_entity": (entity, object_),
                "phrase": (names, self.predicate),
            }

        self.keep("predicate has no synset", np.array(list(map(bool, predicate)))[self.predicate])
        keys = [ranks(texts)[places] for texts, places in columns().values()]
        # Rows about one pair become neighbours. Those that differ only in phrase are duplicates.
        keys[1:1] = self.boxes.reshape(len(self.image), -1).T
        order = np.lexsort(keys[::-1])
        self.take(order)
        self.keep("duplicate", differs_from_last(key[order] for key in keys[:-1]))
        classes = ranks(predicate)[self.predicate]
        is_common = np.bincount(classes)[classes] >= min_count
        self.keep(f"predicate has under {min_count} triplets", is_common)

        table = {name: pa.array(texts).take(places) for name, (texts, places) in columns().items()}
        ends = np.arange(len(self.image) + 1) * self.boxes[0].size
        table["boxes"] = pa.ListArray.from_arrays(ends, self.boxes.ravel())
        pq.write_table(pa.table(table), folder / TRIPLETS)


class _Numbering(dict):
    def __missing__(self, key: object) -> int:
        return self.setdefault(key, len(self))
