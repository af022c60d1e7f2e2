"""A store under construction."""

import itertools
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphstore.arrow import string_buffers
from graphstore.building.band_sorter import BYTES_AN_EDGE
from graphstore.building.csr import CsrWriter
from graphstore.building.edge_writer import EdgeWriter
from graphstore.building.edges import Edges, checked_blocks
from graphstore.building.keys import KeyLayout
from graphstore.building.options import BuildOptions
from graphstore.building.shared_runs import shared_scratch
from graphstore.building.spread_sort import Sorting, SpreadSort
from graphstore.errors import InputError
from graphstore.features import FEATURES, Rows, write_features
from graphstore.progress import progress
from graphstore.storage.atomic import Marker
from graphstore.storage.location import Location, Place
from graphstore.storage.metadata import METADATA, Document, digest, write_group
from graphstore.storage.publish import publishing
from graphstore.storage.writer import ArrayWriter

MOST_EDGE_TYPES = 1 << 16
REVERSE_PREFIX = "rev_"
_BLOCK_EDGES = 1 << 17
_ENTRIES = "indptr|indices|types|weights|(names|texts)_(offsets|bytes|order)|features"
_MARKER = Marker(METADATA, "shard_bounds", _ENTRIES)


@contextmanager
def new_store(path: Place, options: BuildOptions) -> Iterator["StoreWriter"]:
    """The store appears only if the block succeeds, having called `finish`."""
    location = Location.of(path)
    with publishing(location, _MARKER, options.overwrite) as folder:
        yield StoreWriter(folder, location, options)


class StoreWriter:
    def __init__(self, folder: Path, location: Location, options: BuildOptions) -> None:
        self._folder, self._location, self._options = folder, location, options
        self.scratch = folder.parent
        self._arrays: Document = {}
        self._attributes: Document = {}

    def write_edges(
        self,
        chunks: Iterable[Any],
        num_nodes: int,
        edge_types: Sequence[str],
        expected_edges: int | None,
        memory_in_use: int = 0,
        grouped: bool = False,
    ) -> None:
        """`grouped` promises ascending destinations, so that no disk is needed for a spill."""
        memory, reverse = self._options.edge_bytes(memory_in_use), self._options.reverse
        size = min(_BLOCK_EDGES, memory // 64)
        blocks = partial(checked_blocks, num_nodes, len(edge_types), size, reverse)
        if reverse:
            edge_types = [*edge_types, *(REVERSE_PREFIX + name for name in edge_types)]
            expected_edges = expected_edges and 2 * expected_edges
        _check_types(edge_types)
        layout = KeyLayout(num_nodes, len(edge_types))
        if self._options.is_spread and not grouped:
            with shared_scratch(self._location, self.scratch) as scratch:
                csr, given = self._sort_on_workers(chunks, Sorting(blocks, layout, memory, scratch))
        else:
            csr, given = self._sort_here(blocks(chunks), layout, memory, expected_edges, grouped)
        shard_bounds = _balanced_bounds(csr.arrays["indptr"], csr.num_edges, self._options.shards)
        self._close(csr.arrays.values())
        self._attributes = {
            "num_nodes": num_nodes,
            "num_edges": csr.num_edges,
            "duplicates_merged": given - csr.num_edges,
            "edge_types": list(edge_types),
            "shard_bounds": shard_bounds,
            "compressed": self._options.compress,
        }

    def write_names(self, names: pa.Array) -> None:
        """Names that are not in byte order get an index, so that lookup can bisect."""
        self.write_strings("names", [names], len(names), names.nbytes)
        if len(names) > 1 and not pc.all(pc.less(names[:-1], names[1:])).as_py():
            order = ArrayWriter(self._folder / "names_order", np.int64, len(names))
            order.append(pc.sort_indices(names).to_numpy())
            self._close([order])

    def write_strings(self, name: str, parts: Iterable[pa.Array], count: int, size: int) -> None:
        offsets = ArrayWriter(self._folder / f"{name}_offsets", np.int64, count + 1)
        data = ArrayWriter(self._folder / f"{name}_bytes", np.uint8, size)
        offsets.append(np.zeros(1, np.int64))
        for part in parts:
            ends, content = string_buffers(part)
            offsets.append(ends[1:] + (data.rows - ends[0]))
            data.append(content[ends[0] : ends[-1]])
        self._close([offsets, data])

    def finish(self, features: Mapping[str, Rows]) -> None:
        contents = {name: entry["content"] for name, entry in self._arrays.items()}
        fingerprint = digest([contents, self._attributes["edge_types"]])
        attributes = self._attributes | {"arrays": self._arrays, "fingerprint": fingerprint}
        write_group(self._folder / FEATURES, {})
        for name, rows in features.items():
            write_features(self._folder / FEATURES / name, name, rows, attributes, {})
        write_group(self._folder, attributes)

    def _sort_here(
        self,
        blocks: Iterator[Edges],
        layout: KeyLayout,
        memory: int,
        expected_edges: int | None,
        grouped: bool,
    ) -> tuple[CsrWriter, int]:
        first, given = list(itertools.islice(blocks, 1)), 0
        weighted = bool(first) and first[0].weights is not None
        self._check_disk(layout, weighted, expected_edges or 0, None if grouped else memory)
        writer = EdgeWriter(self._folder, layout, weighted, memory, expected_edges)
        with progress("Reading edges", expected_edges, "edges") as bar:
            for block in itertools.chain(first, blocks):
                writer.add(block)
                given += len(block.src)
                bar.update(len(block.src))
        return writer.finish(), given

    def _sort_on_workers(self, chunks: Iterable[Any], sorting: Sorting) -> tuple[CsrWriter, int]:
        edges = SpreadSort(chunks, sorting, self._options.spread)
        self._check_disk(sorting.layout, edges.weighted, len(edges), None)
        csr = CsrWriter(self._folder, sorting.layout, edges.weighted, len(edges))
        with progress("Writing edges", len(edges), "edges") as bar:
            for band, records in edges.drain():
                csr.append(band, records)
                bar.update(len(records.keys))
        csr.finish()
        return csr, edges.edges_given

    def _close(self, arrays: Iterable[ArrayWriter]) -> None:
        for array in arrays:
            self._arrays[array.folder.name] = array.close(self._options.compress)

    def _check_disk(
        self, layout: KeyLayout, weighted: bool, edges: int, memory: int | None
    ) -> None:
        stored = layout.src_dtype.itemsize + 4 * weighted
        stored += layout.type_dtype.itemsize if layout.type_dtype else 0
        spills = memory is not None and edges * BYTES_AN_EDGE[weighted] > memory
        spilled = (16 if weighted else 8) * edges * spills
        # Runs are deleted as the store grows, a sixteenth at a time.
        needed = 8 * layout.num_nodes + max(stored * edges, spilled) + spilled // 16
        free = shutil.disk_usage(self._folder).free
        if needed > free:
            raise InputError(
                f"{self._location}: the build needs {needed / 1e9:,.3g} GB of disk, but "
                f"{free / 1e9:,.3g} GB is free"
            )


def _check_types(edge_types: Sequence[str]) -> None:
    if len(edge_types) > MOST_EDGE_TYPES:
        raise InputError(f"{len(edge_types):,} edge types are more than {MOST_EDGE_TYPES:,}")
    if len(set(edge_types)) < len(edge_types):
        repeated = Counter(edge_types).most_common(1)[0][0]
        raise InputError(f"there would be two edge types named {repeated!r}")


def _balanced_bounds(indptr: ArrayWriter, num_edges: int, shards: int) -> list[int]:
    """Cut the nodes where the edges come nearest to equal shares of what is still to share."""
    offsets = indptr.mapped()
    bounds = [0]
    for left in range(shards, 1, -1):
        start = int(offsets[bounds[-1]])
        target = start + (num_edges - start) // left
        node = int(offsets.searchsorted(target))
        if (
            node
            and start < offsets[node - 1]
            and target - offsets[node - 1] < offsets[node] - target
        ):
            node -= 1
        bounds.append(max(node, bounds[-1]))
    return [*bounds, len(offsets) - 1]
