"""Building a store from edges."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from graphstore.errors import InputError
from graphstore.features import FEATURES, node_ids
from graphstore.graph import Graph
from graphstore.storage.atomic import atomic_folder
from graphstore.storage.metadata import METADATA, digest, write_group
from graphstore.storage.writer import write_array
from graphstore.strings import write_strings


def build(
    chunks: Iterable[Sequence[np.ndarray]],
    path: str | os.PathLike[str],
    *,
    num_nodes: int,
    shards: int = 4,
    names: Sequence[str] | None = None,
    texts: Sequence[str] | None = None,
    edge_types: Sequence[str] = (),
    overwrite: bool = False,
) -> Graph:
    """Build a store from (src, dst) arrays, or (src, dst, type) if there are `edge_types`.

    Ids are kept, so `names` must be sorted. Equal edges are merged.
    """
    if shards < 1:
        raise InputError(f"shards must be at least 1, not {shards}")
    if names is not None and list(names) != sorted(set(names)):
        raise InputError("names must be distinct and sorted")
    with atomic_folder(Path(path), overwrite=overwrite, marker=METADATA) as folder:
        parts = [np.empty((3, 0), np.int64)]
        for src, dst, *types in chunks:
            kinds = node_ids(types[0], len(edge_types)) if types else np.zeros(len(src), np.int64)
            parts.append(np.stack([node_ids(dst, num_nodes), kinds, node_ids(src, num_nodes)]))
        dst, kinds, src = np.unique(np.concatenate(parts, axis=1), axis=1)
        indptr = np.searchsorted(dst, np.arange(num_nodes + 1))
        columns = {"indptr": indptr, "indices": src.astype(np.uint32)}
        if edge_types:
            columns["types"] = kinds.astype(np.uint8)
        arrays = {name: write_array(folder / name, array) for name, array in columns.items()}
        for name, strings in (("names", names), ("texts", texts)):
            if strings is not None:
                arrays |= write_strings(folder, name, strings)
        cuts = np.searchsorted(indptr, np.arange(shards) * len(src) // shards)
        write_group(folder / FEATURES, {})
        contents = {name: entry["content"] for name, entry in arrays.items()}
        attributes = {
            "arrays": arrays,
            "edge_types": list(edge_types),
            "fingerprint": digest([contents, list(edge_types)]),
            "num_edges": len(src),
            "num_nodes": num_nodes,
            "shard_bounds": [*cuts.tolist(), num_nodes],
        }
        write_group(folder, attributes)
    return Graph(path)
