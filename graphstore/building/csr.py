"""Writing sorted edges as the store's arrays, with nothing kept for each node."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from graphstore.building.edges import Edges
from graphstore.building.keys import KeyLayout, first_positions
from graphstore.building.records import Records
from graphstore.errors import InputError
from graphstore.storage.writer import ArrayWriter

_NODES_AT_ONCE = 1 << 20


class CsrWriter:
    def __init__(
        self, folder: Path, layout: KeyLayout, weighted: bool, expected_edges: int
    ) -> None:
        self._layout = layout
        columns = {"indices": layout.src_dtype, "types": layout.type_dtype}
        columns["weights"] = np.dtype(np.float32) if weighted else None
        self.arrays = {"indptr": ArrayWriter(folder / "indptr", np.int64, layout.num_nodes + 1)} | {
            name: ArrayWriter(folder / name, dtype, expected_edges)
            for name, dtype in columns.items()
            if dtype
        }

    @property
    def num_edges(self) -> int:
        return self.arrays["indices"].rows

    def append(self, band: int, records: Records) -> None:
        """Add edges that sort after all those before."""
        keys, layout, indptr = records.keys, self._layout, self.arrays["indptr"]
        base = band << layout.dst_bits
        self._fill_indptr(base + (int(keys[0]) >> layout.dst_shift))
        stop = base + (int(keys[-1]) >> layout.dst_shift) + 1
        for first in range(indptr.rows, stop, _NODES_AT_ONCE):
            count = min(_NODES_AT_ONCE, stop - first)
            positions = first_positions(keys, layout.dst_shift, first - base, count)
            indptr.append(positions + self.num_edges)
        if len(records.weights) and abs(records.weights).max() > np.finfo(np.float32).max:
            raise InputError("the weights of equal edges add up to more than float32 holds")
        src, types = layout.decode(keys)
        for name, values in (("indices", src), ("types", types), ("weights", records.weights)):
            if name in self.arrays:
                self.arrays[name].append(values)

    def finish(self) -> None:
        self._fill_indptr(self._layout.num_nodes + 1)

    def take_back(self, size: int) -> Iterator[Edges]:
        """Everything written, as blocks of edges again. The files are deleted as they are read."""
        indptr = self.arrays["indptr"]
        self._fill_indptr(indptr.rows + 1)
        node, offsets = 0, indptr.take(1)
        while len(indptr):
            offsets = np.append(offsets[-1:], indptr.take(size))
            for start in range(offsets[0], offsets[-1], size):
                counts = np.diff(offsets.clip(start, start + size))
                dst = np.repeat(np.arange(node, node + len(counts)), counts)
                src, types, weights = (
                    self.arrays[name].take(len(dst)) if name in self.arrays else None
                    for name in ("indices", "types", "weights")
                )
                assert src is not None
                yield Edges(src, dst, types, weights)
            node += len(offsets) - 1

    def _fill_indptr(self, rows: int) -> None:
        """Nodes whose edges, if they have any, are still to come."""
        indptr = self.arrays["indptr"]
        while indptr.rows < rows:
            indptr.append(np.full(min(_NODES_AT_ONCE, rows - indptr.rows), self.num_edges))
