"""The cleaned triplets on disk. Every split of them has the same file."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xxhash

from graphstore import InputError
from graphstore.storage.metadata import digest

TRIPLETS = "triplets.parquet"


class Triplets:
    """The arrays have a row for each triplet, and hold places in the sorted lists of texts."""

    def __init__(self, folder: Path) -> None:
        try:
            table = pq.read_table(folder / TRIPLETS)
            self.images, self.image = _numbered(table, "image")
            self.predicates, self.predicate = _numbered(table, "predicate")
            self.phrases, self.phrase = _numbered(table, "phrase")
            # (triplets, 2): the subject's, then the object's.
            self.names, self.name = _numbered(table, "subject", "object")
            self.entities, self.entity = _numbered(table, "subject_entity", "object_entity")
            corners = pc.list_flatten(table["boxes"]).to_numpy()
        except (pa.ArrowException, OSError, KeyError, TypeError):
            raise damaged(folder) from None
        self.boxes: np.ndarray | None = corners.reshape(-1, 2, 4) if len(corners) else None
        # Of the content, since the file's bytes depend on the library that wrote it.
        numbers = self.image, self.predicate, self.phrase, self.name, self.entity, corners
        texts = self.images, self.predicates, self.phrases, self.names, self.entities
        self.fingerprint = digest([texts, [xxhash.xxh3_64_hexdigest(a.data) for a in numbers]])


def damaged(folder: Path) -> InputError:
    return InputError(f"{folder / TRIPLETS}: damaged or edited; prepare the data again")


def _numbered(table: pa.Table, *columns: str) -> tuple[list[str], np.ndarray]:
    texts = sorted({text for column in columns for text in table[column].unique().to_pylist()})
    known = pa.array(texts, pa.string())
    places = [pc.index_in(table[column], known).to_numpy().astype(np.int64) for column in columns]
    return texts, np.column_stack(places) if len(places) > 1 else places[0]
