"""Node feature arrays, added to a store one whole array at a time."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import numpy.typing as npt

from graphstore.errors import InputError, StoreError
from graphstore.storage.atomic import atomic_folder
from graphstore.storage.metadata import METADATA, Document, write_group
from graphstore.storage.reader import Group
from graphstore.storage.writer import ArrayWriter

FEATURES = "features"


class Features:
    """One row a node, memory-mapped: `features[ids]`."""

    def __init__(self, group: Group, graph_fingerprint: str) -> None:
        if group.attributes["graph"] != graph_fingerprint:
            raise StoreError(f"{group.folder}: belongs to another store")
        self.group = group
        self.attributes: Document = group.attributes["user"]
        self._values = group.array("values").map()
        self.shape, self.dtype = self._values.shape, self._values.dtype

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, ids: npt.ArrayLike | slice) -> np.ndarray:
        if isinstance(ids, slice):
            return self._values[ids]
        return self._values.take(node_ids(ids, len(self)), axis=0)


def node_ids(ids: npt.ArrayLike, num_nodes: int | None = None) -> np.ndarray:
    """`ids` as 64-bit integers, checked against `num_nodes` if it is given."""
    array = np.asarray(ids)
    if array.size and array.dtype.kind not in "iu":
        raise InputError(f"node ids must be integers, not {array.dtype}; `ids` looks up names")
    if num_nodes is not None and array.size:
        for extreme in (array.min(), array.max()):
            if not 0 <= extreme < num_nodes:
                raise out_of_range(extreme, num_nodes)
    return array.astype(np.int64, copy=False)


def out_of_range(node: int, num_nodes: int) -> InputError:
    return InputError(f"node id {node} is out of range: the graph has {num_nodes:,} nodes")


def write_features(
    store: Group, name: str, batches: Iterable[np.ndarray], attributes: Document, overwrite: bool
) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]*", name):
        raise InputError(f"feature name {name!r}: use letters, digits, '_' and '-'")
    num_nodes = store.attributes["num_nodes"]
    path: Path = store.folder / FEATURES / name
    with atomic_folder(path, overwrite=overwrite, marker=METADATA) as folder:
        writer = None
        for batch in batches:
            writer = writer or ArrayWriter(
                folder / "values", batch.dtype, num_nodes, batch.shape[1:]
            )
            if (batch.dtype, batch.shape[1:]) != (writer.dtype, writer.row_shape):
                raise InputError(f"features {name!r}: rows change shape or type at {writer.rows}")
            writer.append(batch)
        if writer is None or writer.rows != num_nodes:
            rows = writer.rows if writer else 0
            raise InputError(f"features {name!r}: {rows:,} rows for {num_nodes:,} nodes")
        arrays = {"values": writer.close()}
        graph = store.attributes["fingerprint"]
        write_group(folder, {"arrays": arrays, "graph": graph, "user": attributes})
