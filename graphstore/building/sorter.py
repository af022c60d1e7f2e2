"""An external sort of one band's edges."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from graphstore.building.distinct import DistinctCount
from graphstore.building.edges import Edges
from graphstore.building.keys import KeyLayout
from graphstore.building.records import Records, sort_and_merge
from graphstore.building.runs import DiskRun, MemoryRun, merge

# Runs are merged early once duplicates swell them by this much, which bounds the disk in use.
_MOST_SWELLING = 1.25


class Sorter:
    """Holds `capacity` edges in memory, and spills sorted runs of them to `scratch`."""

    def __init__(
        self, layout: KeyLayout, weighted: bool, capacity: int, window: int, scratch: Path
    ) -> None:
        self._layout, self._window, self._scratch = layout, window, scratch
        # Pages are committed only as they are filled.
        self._buffer = Records(np.empty(capacity, np.uint64), np.empty(capacity * weighted))
        self._filled = 0
        self._runs: list[DiskRun] = []
        self._distinct = DistinctCount()

    def __len__(self) -> int:
        return self._filled + sum(map(len, self._runs))

    def add(self, edges: Edges) -> None:
        while len(edges.src):
            if self._filled == len(self._buffer.keys):
                self._spill()
            space = self._buffer.part(self._filled, self._filled + len(edges.src))
            count = len(space.keys)
            part, edges = edges.part(slice(count)), edges.part(slice(count, None))
            self._layout.encode(part, space.keys)
            if part.weights is not None:
                space.weights[:] = part.weights
            self._filled += count

    def drain(self) -> Iterator[Records]:
        """Everything added so far, sorted and merged. The sorter is then empty."""
        records, runs = self._sorted_buffer(), self._runs
        self._runs, self._distinct = [], DistinctCount()
        return merge([*runs, MemoryRun(records)], self._window)

    def _sorted_buffer(self) -> Records:
        filled, self._filled = self._filled, 0
        return sort_and_merge(self._buffer.part(0, filled))

    def _spill(self) -> None:
        records = self._sorted_buffer()
        self._distinct.add(records.keys)
        distinct = self._distinct.estimate()
        folder = Path(tempfile.mkdtemp(prefix="run-", dir=self._scratch))
        if len(self) + len(records.keys) > _MOST_SWELLING * distinct:
            pieces, self._runs = merge([*self._runs, MemoryRun(records)], self._window), []
            size = int(distinct)
        else:
            pieces, size = iter([records]), len(records.keys)
        run = DiskRun(folder, max(1024, size // 16))
        for piece in pieces:
            run.append(piece)
        self._runs.append(run)
