"""Stores from DGL and PyG graphs. Neither library is imported: their objects are only read."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from graphstore.building.builder import build
from graphstore.building.edges import Edges
from graphstore.errors import InputError
from graphstore.features import Rows
from graphstore.graph import Graph
from graphstore.memory import row_batches
from graphstore.storage.location import Place

Relation = tuple[str, str, str]


def from_dgl(
    graph: Any, path: Place, *, weight: str | None = None, type: str | None = None, **options: Any
) -> Graph:
    """`weight` and `type` name edge data. All node data become features."""
    relations = {
        relation: (graph.edges(etype=relation), graph.edges[relation].data)
        for relation in graph.canonical_etypes
    }
    nodes = {kind: (graph.num_nodes(kind), dict(graph.nodes[kind].data)) for kind in graph.ntypes}
    return _build(relations, nodes, path, weight, type, options)


def from_pyg(
    data: Any, path: Place, *, weight: str | None = None, type: str | None = None, **options: Any
) -> Graph:
    """`weight` and `type` name edge attributes: `edge_weight` and `edge_type` where they exist."""
    if not all("edge_index" in store for store in data.edge_stores):
        raise InputError("the graph has no edge_index")
    relations = {
        store._key or ("", "", ""): (store.edge_index, store) for store in data.edge_stores
    }
    nodes = {
        store._key or "": (
            store.num_nodes,
            {key: store[key] for key in store.node_attrs() if hasattr(store[key], "shape")},
        )
        for store in data.node_stores
    }

    def if_everywhere(key: str) -> str | None:
        return key if relations and all(key in store for store in data.edge_stores) else None

    weight, type = weight or if_everywhere("edge_weight"), type or if_everywhere("edge_type")
    return _build(relations, nodes, path, weight, type, options)


def _build(
    relations: Mapping[Relation, tuple[Any, Mapping[str, Any]]],
    nodes: Mapping[str, tuple[int, dict[str, Any]]],
    path: Place,
    weight: str | None,
    type_key: str | None,
    options: dict[str, Any],
) -> Graph:
    """Several node types are laid end to end in order of name, and node `i` is `type/i`."""
    kinds = sorted(nodes)
    bounds = np.cumsum([0, *(nodes[kind][0] for kind in kinds)]).tolist()
    first, total = dict(zip(kinds, bounds, strict=False)), bounds[-1]
    several = len(kinds) > 1
    chunks: list[Edges] = []
    edge_types: list[str] = []
    for relation, ((src, dst), data) in sorted(relations.items(), key=lambda item: item[0]):
        types = _edge_data(data, type_key)
        if several or len(relations) > 1:
            if type_key:
                raise InputError("a heterogeneous graph takes its edge types from its relations")
            types = np.broadcast_to(len(edge_types), len(src))
            edge_types.append(":".join(relation) if several else relation[1])
        elif types is not None:
            edge_types = list(map(str, range(int(types.max(initial=0)) + 1)))
        ends = [_array(src), _array(dst)]
        if several:
            ends = [
                end + np.int64(first[kind]) for end, kind in zip(ends, relation[::2], strict=True)
            ]
        chunks.append(Edges(ends[0], ends[1], types, _edge_data(data, weight)))
    features: dict[str, Rows] = {
        (f"{kind}_{key}" if several else key).lstrip("_"): _padded(_array(rows), first[kind], total)
        for kind in kinds
        for key, rows in nodes[kind][1].items()
    }
    defaults: dict[str, Any] = {"edge_types": edge_types, "features": features}
    if several:
        defaults["names"] = [f"{kind}/{i}" for kind in kinds for i in range(nodes[kind][0])]
    return build(chunks, path, num_nodes=total, **defaults | options)


def _edge_data(data: Mapping[str, Any], key: str | None) -> np.ndarray | None:
    if key is None:
        return None
    if key not in data:
        raise InputError(f"the graph has no edge data {key!r}")
    values = _array(data[key])
    return values[:, 0] if values.shape[1:] == (1,) else values


def _array(tensor: Any) -> np.ndarray:
    if not hasattr(tensor, "detach"):
        return np.asarray(tensor)
    tensor = tensor.detach().cpu().to_dense()
    return (tensor.float() if "bfloat16" in str(tensor.dtype) else tensor).numpy()


def _padded(rows: np.ndarray, start: int, total: int) -> Iterator[np.ndarray]:
    """`rows` from `start` on, between masked rows for the nodes of other types."""

    def absent(count: int) -> Iterator[np.ndarray]:
        for part in row_batches(count, rows[:1].nbytes):
            yield np.ma.masked_all((part.stop - part.start, *rows.shape[1:]), rows.dtype)

    yield from absent(start)
    yield rows
    yield from absent(total - start - len(rows))
