"""An external sort of edges, one band of destinations after another."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from graphstore.building.edges import Edges
from graphstore.building.keys import KeyLayout
from graphstore.building.records import Records
from graphstore.building.sorter import Sorter
from graphstore.threads import one_ahead

_LARGEST_WINDOW = 1 << 21
# A key; with weights also a float64, and the order and the copy that sorting it takes.
BYTES_AN_EDGE = {False: 8, True: 36}


class BandSorter:
    def __init__(
        self,
        layout: KeyLayout,
        weighted: bool,
        memory: int,
        expected_edges: int | None,
        scratch: Path,
    ) -> None:
        self._layout, self._weighted, self._scratch = layout, weighted, scratch
        edges = memory // BYTES_AN_EDGE[weighted]
        # A merge holds about six copies of its window at once.
        self.window = max(64, min(_LARGEST_WINDOW, edges // 24))
        self.capacity = max(
            64, min(edges - 6 * self.window, expected_edges or edges) // layout.bands
        )
        self._sorters: dict[int, Sorter] = {}

    def __len__(self) -> int:
        return sum(map(len, self._sorters.values()))

    def add(self, edges: Edges) -> None:
        if self._layout.bands == 1:
            self._sorter(0).add(edges)
            return
        bands = (edges.dst.astype(np.int64) >> self._layout.dst_bits).astype(np.uint16)
        by_band = np.split(bands.argsort(kind="stable"), np.bincount(bands).cumsum()[:-1])
        for band, rows in enumerate(by_band):
            if len(rows):
                self._sorter(band).add(edges.part(rows))

    def drain(self) -> Iterator[tuple[int, Records]]:
        """Everything added so far, sorted and merged, in pieces with their bands."""
        for band, sorter in sorted(self._sorters.items()):
            for records in one_ahead(sorter.drain()) if len(sorter) else ():
                yield band, records

    def close(self) -> None:
        self._sorters.clear()

    def _sorter(self, band: int) -> Sorter:
        if band not in self._sorters:
            self._sorters[band] = Sorter(
                self._layout, self._weighted, self.capacity, self.window, self._scratch
            )
        return self._sorters[band]
