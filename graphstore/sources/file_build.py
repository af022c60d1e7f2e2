"""A store from users' files."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from graphstore.building.options import BuildOptions
from graphstore.building.store_writer import new_store
from graphstore.graph import Graph
from graphstore.sources.edge_files import EdgeFiles, Reading
from graphstore.sources.node_files import NodeFiles
from graphstore.sources.numbering import GivenIds, SortedNames
from graphstore.sources.roles import Choices
from graphstore.sources.spread_files import SpreadFiles
from graphstore.storage.location import Place
from graphstore.tables.layout import TextOptions


def from_files(
    files: Place | Sequence[Place],
    path: Place,
    *,
    columns: Choices | None = None,
    separator: str | None = None,
    header: bool | None = None,
    comments: bool = True,
    num_nodes: int | None = None,
    text: Place | None = None,
    features: Mapping[str, Place] | None = None,
    **options: Any,
) -> Graph:
    """Build a store from edge files, or folders of them, as `pzsl graph build` does.

    `columns` chooses any of `src`, `dst`, `type` and `weight`. With `num_nodes`, ids are integers
    below it and are kept; otherwise they are names. `options` are those of `BuildOptions`.
    """
    settings = BuildOptions(**options)
    reading = Reading(
        TextOptions(separator=separator, header=header, comments=comments), columns or {}
    )
    with new_store(path, settings) as store:
        edges = (
            SpreadFiles(files, reading, store.scratch, settings.spread)
            if settings.is_spread
            else EdgeFiles(files, reading, store.scratch)
        )
        node_files = NodeFiles(text, features or {}, comments, store.scratch)
        num_nodes = node_files.num_nodes(num_nodes)
        nodes = SortedNames() if num_nodes is None else GivenIds(num_nodes)
        kept = None
        if num_nodes is None or edges.typed:
            kept = edges.survey(nodes, settings.edge_bytes(0))
        node_files.survey(nodes)
        if (names := nodes.settle()) is not None:
            store.write_names(names)
        del names
        pa.default_memory_pool().release_unused()
        in_use = nodes.nbytes + sum(block.nbytes for block in kept or ())
        edge_types = edges.settle_types()
        store.write_edges(edges.final(nodes, kept), nodes.count, edge_types, edges.count, in_use)
        node_files.write_text(store, nodes)
        store.finish(node_files.features(nodes))
    edges.report()
    node_files.report()
    return Graph(path)
