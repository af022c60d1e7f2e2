"""Node feature arrays."""

import json
import math
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from graphstore.errors import InputError, StoreError
from graphstore.ids import node_ids
from graphstore.memory import row_batches
from graphstore.progress import progress
from graphstore.storage.mapping import release_pages
from graphstore.storage.metadata import Document, write_group
from graphstore.storage.reader import Group
from graphstore.storage.writer import ArrayWriter

FEATURES = "features"

# One array or its batches in id order. A masked row is one that was never computed.
Rows = np.ndarray | Iterable[np.ndarray]


class Features:
    """One row a node, memory-mapped: `features[ids]`."""

    def __init__(self, group: Group, graph_fingerprint: str) -> None:
        if group.attributes["graph"] != graph_fingerprint:
            raise StoreError(f"{group.location}: belongs to another store")
        self.group = group
        self.attributes: Document = group.attributes["user"]
        self._values = group.array("values")
        self._known = group.array("known") if "known" in group else None
        self.shape, self.dtype = self._values.shape, self._values.dtype
        self.nbytes = math.prod(self.shape) * self.dtype.itemsize
        self.checksum: str = group.attributes["checksum"]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, ids: npt.ArrayLike | slice) -> np.ndarray:
        rows = node_ids(
            np.arange(*ids.indices(len(self))) if isinstance(ids, slice) else ids, len(self)
        )
        if self._known is not None and not (known := self._known.take(rows)).all():
            raise InputError(
                f"{self.group.location}: has no row for node {rows.flat[known.argmin()]}"
            )
        return self._values.take(rows)

    def whole(self) -> np.ndarray:
        """Every row, as a read-only map; as a copy if rows are of a width that cannot be mapped."""
        if self._known is None and self._values.is_contiguous:
            return self._values.span(0, len(self))
        return self[:]

    def known(self, ids: npt.ArrayLike) -> np.ndarray:
        """Whether each of these nodes has a row."""
        rows = node_ids(ids, len(self))
        return np.ones(rows.shape, bool) if self._known is None else self._known.take(rows)


def is_feature_name(name: str) -> bool:
    return bool(re.fullmatch(r"[^\W_][\w-]{0,99}", name))


def check_feature_name(name: str) -> None:
    if not is_feature_name(name):
        raise InputError(f"feature name {name!r}: use letters, digits, '_' and '-'")


def as_json(attributes: Document) -> Document:
    """As they will be read back, with strings for keys."""
    try:
        return json.loads(json.dumps(attributes, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InputError(f"attributes must be plain JSON: {error}") from None


def write_features(folder: Path, name: str, rows: Rows, store: Document, user: Document) -> None:
    """`store` holds the attributes of the graph that the features are for."""
    num_nodes = store["num_nodes"]
    values, known = None, ArrayWriter(folder / "known", bool, num_nodes)
    complete = True
    with progress(f"Writing features {name}", num_nodes, "rows") as bar:
        for batch in _batches(rows):
            if batch.dtype.kind not in "biuf" or batch.dtype.itemsize > 8 or 0 in batch.shape[1:]:
                raise InputError(f"features {name!r}: rows must hold numbers, not {batch.dtype}")
            if values is None:
                values = ArrayWriter(folder / "values", batch.dtype, num_nodes, batch.shape[1:])
            if (batch.dtype.name, batch.shape[1:]) != (values.dtype.name, values.row_shape):
                raise InputError(f"features {name!r}: row {values.rows} changes shape or type")
            present: Any = np.ones(len(batch), bool)
            if np.ma.is_masked(batch):
                present, complete = ~np.ma.getmaskarray(batch).reshape(len(batch), -1).any(1), False
            values.append(np.ma.filled(batch, 0))
            known.append(present)
            bar.update(len(batch))
    if values is None or values.rows != num_nodes:
        raise InputError(f"features {name!r}: {known.rows:,} rows for {num_nodes:,} nodes")
    arrays = {"values": values.close(store["compressed"])}
    if complete:
        shutil.rmtree(known.folder, ignore_errors=True)
    else:
        arrays["known"] = known.close(store["compressed"])
    write_group(folder, {"arrays": arrays, "graph": store["fingerprint"], "user": user})


def _batches(rows: Rows) -> Iterable[np.ndarray]:
    parts: Iterable[Any] = [rows] if hasattr(rows, "shape") else rows
    for array in parts:
        if not getattr(array, "shape", ()):
            raise InputError(
                "features are an array with a row for each node, or such arrays in turn"
            )
        for part in row_batches(max(1, array.shape[0]), np.asarray(array[:1]).nbytes):
            yield np.asanyarray(array[part])
            release_pages(array)
