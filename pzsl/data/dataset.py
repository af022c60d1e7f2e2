"""The prepared data on disk, and its arrays in memory."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from graphstore import InputError
from graphstore.files import content_digest
from graphstore.storage.metadata import digest
from pzsl.manifest import read_manifest

FORMAT_VERSION = 1
MANIFEST = "dataset.json"
TRIPLETS = "triplets.parquet"
REGIONS = "regions"
SPLITS = ("train", "validation", "test")


class Row(NamedTuple):
    """Predicates and entities are names of graph nodes; an entity may be "" for none."""

    image: str
    subject: str
    object: str
    boxes: tuple[float, ...]
    predicate: str
    subject_entity: str
    object_entity: str
    split: str = ""


def write_dataset(folder: Path, rows: list[Row], unseen: set[str], record: dict[str, Any]) -> None:
    types = dict.fromkeys(Row._fields, pa.string()) | {"boxes": pa.list_(pa.float32())}
    table = pa.table(list(zip(*rows, strict=True)), schema=pa.schema(types))
    pq.write_table(table, folder / TRIPLETS)
    entities = {name for row in rows for name in (row.subject_entity, row.object_entity)}
    manifest = {
        "format_version": FORMAT_VERSION,
        "triplets_checksum": content_digest(folder / TRIPLETS),
        "seen": sorted({row.predicate for row in rows} - unseen),
        "unseen": sorted(unseen),
        "entities": sorted(entities - {""}),
        **record,
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1, sort_keys=True))


class Dataset:
    """Arrays have a row for each triplet. Predicates are numbered seen first, then unseen."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        keys = ("triplets_checksum", "seen", "unseen", "entities")
        self.manifest = read_manifest(folder / MANIFEST, FORMAT_VERSION, keys)
        if content_digest(folder / TRIPLETS) != self.manifest["triplets_checksum"]:
            raise InputError(f"{folder / TRIPLETS}: damaged or edited; prepare the data again")
        self.fingerprint = digest([self.manifest[key] for key in keys])
        self.num_seen = len(self.manifest["seen"])
        self.predicates: list[str] = self.manifest["seen"] + self.manifest["unseen"]
        self.entities: list[str] = self.manifest["entities"]
        table = pq.read_table(folder / TRIPLETS)
        self.images, self.names = _distinct(table, "image"), _distinct(table, "subject", "object")

        self.image = _numbered(table, self.images, "image")[:, 0]
        self.predicate = _numbered(table, self.predicates, "predicate")[:, 0]
        self._split = _numbered(table, list(SPLITS), "split")[:, 0]
        # (rows, 2): the subject's, then the object's. An entity is -1 where there is none.
        self.name = _numbered(table, self.names, "subject", "object")
        self.entity = _numbered(table, self.entities, "subject_entity", "object_entity")
        corners = pc.list_flatten(table["boxes"]).to_numpy()
        self.boxes: np.ndarray | None = corners.reshape(-1, 2, 4) if len(corners) else None

        # Rows are sorted, so those about one pair are neighbours.
        key = np.column_stack([self.image, self.name, corners.reshape(len(self.image), -1)])
        self.pair = np.concatenate([[0], np.cumsum((key[1:] != key[:-1]).any(axis=1))])

    def rows(self, split: str) -> np.ndarray:
        return np.flatnonzero(self._split == SPLITS.index(split))

    def summary(self) -> str:
        lines = [
            f"{self.num_seen} seen and {len(self.predicates) - self.num_seen} unseen predicates, "
            f"{len(self.entities)} entity classes"
        ]
        for split in SPLITS:
            rows = self.rows(split)
            images = len(np.unique(self.image[rows]))
            lines.append(f"{split}: {len(rows):,} triplets in {images:,} images")
        dropped = self.manifest["dropped"].items()
        return "\n".join([*lines, *(f"dropped {count:,}: {reason}" for reason, count in dropped)])


def _distinct(table: pa.Table, *columns: str) -> list[str]:
    return sorted({value for column in columns for value in table[column].unique().to_pylist()})


def _numbered(table: pa.Table, values: list[str], *columns: str) -> np.ndarray:
    known = pa.array(values, pa.string())
    numbers = [pc.index_in(table[column], known).fill_null(-1).to_numpy() for column in columns]
    return np.column_stack(numbers).astype(np.int64)
