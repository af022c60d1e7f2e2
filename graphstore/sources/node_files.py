"""Node text and features from tables or arrays, put in id order on disk."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphstore.arrow import string_buffers, strings_from
from graphstore.building.store_writer import StoreWriter
from graphstore.errors import InputError
from graphstore.features import Rows, check_feature_name
from graphstore.memory import row_batches
from graphstore.sources.node_columns import (
    find_id_column,
    find_text_column,
    find_value_columns,
    is_node_header,
)
from graphstore.sources.numbering import Nodes
from graphstore.storage.location import Place
from graphstore.tables.arrays import map_array
from graphstore.tables.formats import open_table
from graphstore.tables.layout import TextOptions
from graphstore.tables.table import Column, Table


class NodeFiles:
    """Row `i` of an `.npy` file is node `i`. A table has the node's id in a column."""

    def __init__(
        self, text: Place | None, features: Mapping[str, Place], comments: bool, scratch: Path
    ) -> None:
        for name in features:
            check_feature_name(name)
        self._scratch = scratch
        self._paths = {name: Path(file) for name, file in features.items()}
        if text:
            self._paths[""] = Path(text)  # No features can have this name.
        self._arrays, self._tables = {}, {}
        self._without_edges: dict[Table, int] = {}
        self._first_added: dict[Table, object] = {}
        for name, path in self._paths.items():
            if path.suffix.lower() == ".npy":
                self._arrays[name] = array = map_array(path)
                if not array.ndim or (not name and (array.ndim, array.dtype.kind) != (1, "U")):
                    raise InputError(f"{path}: needs a row, or for text a string, for each node")
            else:
                is_header = partial(is_node_header, text=not name)
                table = open_table(path, TextOptions(comments=comments), is_header, scratch)
                if table.width < 2:
                    raise InputError(f"{path}: needs a column of node ids, and others beside it")
                self._tables[name] = table

    def num_nodes(self, given: int | None) -> int | None:
        """An array has a row for each node, so it says how many there are."""
        for name, array in self._arrays.items():
            if given not in (None, len(array)):
                raise InputError(
                    f"{self._paths[name]}: has {len(array):,} rows for {given:,} nodes"
                )
            given = len(array)
        return given

    def survey(self, nodes: Nodes) -> None:
        """A node that has text or features is a node, even with no edges."""
        in_edges = nodes.count
        for table in self._tables.values():
            self._without_edges[table] = 0
            for number, (column,) in enumerate(table.batches([find_id_column(table)])):
                is_new = nodes.read(column) >= in_edges
                self._without_edges[table] += int(is_new.sum())
                if is_new.any():  # It may be a row of totals, or a name spelled another way.
                    self._first_added.setdefault(table, column.values[is_new.argmax()].as_py())
                if is_new[0] and not number and not table.header:
                    raise InputError(
                        f"{column.place(0)}: could be a header, or a node without edges; "
                        "start the file with a header whose first column is id"
                    )
            if not table.rows:
                raise InputError(f"{table.path}: holds no rows")
            if self._without_edges[table] == table.rows:
                raise InputError(
                    f"{table.path}: {table.title(find_id_column(table))} has no node of the edges; "
                    "name the column of nodes id"
                )

    def report(self) -> None:
        for table, count in self._without_edges.items():
            example = f", such as {self._first_added[table]!r:.60}" if count else ""
            added = [f"{count:,} node(s) without edges added{example}"] if count else []
            table.report([f"id is {table.title(find_id_column(table))}", *added])

    def write_text(self, store: StoreWriter, nodes: Nodes) -> None:
        if "" in self._arrays:
            array = self._arrays[""]
            parts = (pa.array(array[rows]) for rows in row_batches(len(array), array.itemsize))
            store.write_strings("texts", parts, nodes.count, array.nbytes // 8)
        elif "" in self._tables:
            texts, row_of = self._spool_text(self._tables[""], nodes)
            slices = row_batches(nodes.count, 8 + texts.nbytes // len(texts))
            parts = (texts.take(row_of[rows]) for rows in slices)
            store.write_strings("texts", parts, nodes.count, texts.nbytes)

    def features(self, nodes: Nodes) -> dict[str, Rows]:
        scattered = {name: self._scatter(name, nodes) for name in self._tables if name}
        return {name: rows for name, rows in (self._arrays | scattered).items() if name}

    def _spool_text(self, table: Table, nodes: Nodes) -> tuple[pa.Array, np.ndarray]:
        """The texts in file order after an empty one, and each node's position among them."""
        row_of, ends = np.zeros(nodes.count, np.int64), [np.zeros(2, np.int64)]
        rows, file = 1, self._scratch / "texts"
        with file.open("wb") as spool:
            for ids, (column,) in _by_node(table, [find_text_column(table)], nodes):
                offsets, data = string_buffers(column.texts())
                ends.append(offsets[1:] - offsets[0] + spool.tell())
                spool.write(data[offsets[0] : offsets[-1]].data)
                row_of[ids], rows = np.arange(rows, rows + len(ids)), rows + len(ids)
            spool.write(b" ")  # An empty file cannot be mapped.
        return strings_from(np.concatenate(ends), np.memmap(file, np.uint8, "r")), row_of

    def _scatter(self, name: str, nodes: Nodes) -> Iterator[np.ndarray]:
        table, file = self._tables[name], self._scratch / f"{name}.features"
        values, known = None, np.zeros(nodes.count, bool)
        for ids, columns in _by_node(table, find_value_columns(table), nodes):
            rows = np.concatenate([_matrix(column) for column in columns], axis=1)
            if values is None:
                values = _scratch_array(file, (nodes.count, rows.shape[1]), rows.dtype)
            if rows.shape[1] != values.shape[1]:
                raise InputError(f"{columns[0].place(0)}: has not {values.shape[1]} values")
            values[ids], known[ids] = rows, True
        assert values is not None
        for part in row_batches(nodes.count, values[0].nbytes):
            yield np.ma.array(
                values[part], mask=np.broadcast_to(~known[part, None], values[part].shape)
            )
        file.unlink()


def _by_node(
    table: Table, columns: list[int], nodes: Nodes
) -> Iterator[tuple[np.ndarray, list[Column]]]:
    seen = np.zeros(nodes.count, bool)
    for id_column, *others in table.batches([find_id_column(table), *columns]):
        ids = nodes.final(nodes.read(id_column))
        repeated = np.ones(len(ids), bool)
        repeated[np.unique(ids, return_index=True)[1]] = False
        id_column.refuse(repeated | seen[ids], "already has a row")
        seen[ids] = True
        yield ids, others


def _matrix(column: Column) -> np.ndarray:
    """(rows, values) from a column of numbers or of lists. Half precision stays so."""
    values, width = column.values, 1
    if pa.types.is_nested(values.type) and hasattr(values, "value_lengths"):
        lengths = pc.list_value_length(values).fill_null(-1).to_numpy()
        width = max(1, int(lengths[0]))
        column.refuse(lengths != width, f"has not {width} values")
        place = column.place
        column = Column(values.flatten(), column.title, lambda item: place(item // width))
    dtype = np.float16 if pa.types.is_float16(column.values.type) else np.float32
    return column.numbers().astype(dtype).reshape(-1, width)


def _scratch_array(file: Path, shape: tuple[int, int], dtype: np.dtype) -> np.ndarray:
    # Written out first: through a map, a full disk would be a crash and not an error.
    with file.open("wb") as stream:
        for part in row_batches(shape[0], shape[1] * dtype.itemsize):
            stream.write(bytes((part.stop - part.start) * shape[1] * dtype.itemsize))
    return np.memmap(file, dtype, "r+", shape=shape)
