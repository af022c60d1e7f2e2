"""`graphstore.build`: a store from arrays."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphstore.building.options import BuildOptions
from graphstore.building.store_writer import new_store
from graphstore.errors import InputError
from graphstore.features import Rows, check_feature_name
from graphstore.graph import Graph
from graphstore.storage.location import Place


def build(
    chunks: Iterable[Any],
    path: Place,
    *,
    num_nodes: int,
    num_edges: int | None = None,
    edge_types: Sequence[str] = (),
    names: Sequence[str] | None = None,
    texts: Sequence[str] | None = None,
    features: Mapping[str, Rows] | None = None,
    **options: Any,
) -> Graph:
    """Build a store from chunks of edges in any order: (src, dst) arrays, or `Edges`.

    Ids are kept. Equal edges are merged, and their weights summed. `num_edges` lets the disk be
    checked first when `chunks` is no list. `options` are those of `BuildOptions`.
    """
    if not isinstance(num_nodes, int | np.integer) or num_nodes < 0:
        raise InputError(f"num_nodes must be a count, not {num_nodes!r}")
    for name in features or {}:
        check_feature_name(name)
    if num_edges is None and isinstance(chunks, list | tuple):
        pairs = (chunk for chunk in chunks if isinstance(chunk, list | tuple | np.ndarray))
        num_edges = sum(np.size(pair[0]) for pair in pairs if len(pair))
    with new_store(path, BuildOptions(**options)) as store:
        if names is not None:
            strings = _strings("names", names, num_nodes)
            if pc.count_distinct(strings).as_py() < num_nodes:
                raise InputError("names: some are repeated")
            store.write_names(strings)
        if texts is not None:
            strings = _strings("texts", texts, num_nodes)
            store.write_strings("texts", [strings], num_nodes, strings.nbytes)
        store.write_edges(chunks, int(num_nodes), list(map(str, edge_types)), num_edges)
        store.finish(features or {})
    return Graph(path)


def _strings(what: str, values: Sequence[str], count: int) -> pa.Array:
    if len(values) != count:
        raise InputError(f"{what}: {len(values):,} given for {count:,} nodes")
    return pa.array(("" if value is None else str(value) for value in values), pa.large_string())
