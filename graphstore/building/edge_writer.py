"""Edges in any order in, the store's edge arrays out."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from graphstore.building.csr import CsrWriter
from graphstore.building.edges import Edges
from graphstore.building.keys import KeyLayout, is_ascending
from graphstore.building.sorter import Sorter
from graphstore.progress import progress
from graphstore.threads import one_ahead

_LARGEST_WINDOW = 1 << 21
# A key; with weights also a float64, and the order and the copy that sorting it takes.
BYTES_AN_EDGE = {False: 8, True: 36}


class EdgeWriter:
    """While destinations keep ascending, finished ones go straight to the store, unspilled.

    If that order breaks later, what was written is taken back and sorted with the rest.
    """

    def __init__(
        self,
        folder: Path,
        layout: KeyLayout,
        num_nodes: int,
        weighted: bool,
        memory: int,
        expected_edges: int | None,
    ) -> None:
        self._folder, self._layout, self._num_nodes = folder, layout, num_nodes
        self._weighted, self._expected_edges = weighted, expected_edges
        edges = memory // BYTES_AN_EDGE[weighted]
        # A merge holds about six copies of its window at once.
        self._window = max(64, min(_LARGEST_WINDOW, edges // 24))
        capacity = min(edges - 6 * self._window, expected_edges or edges)
        self._capacity = max(64, capacity // layout.bands)
        self._sorters: dict[int, Sorter] = {}
        self._csr: CsrWriter | None = None
        self._held = 0
        # The last destination, for as long as destinations have ascended.
        self._last: int | None = 0

    def add(self, edges: Edges) -> None:
        if self._last is not None and edges.dst[0] >= self._last and is_ascending(edges.dst):
            self._add_grouped(edges, self._last)
            return
        self._last = None
        if self._csr is not None:
            for written in self._csr.take_back(self._window):
                self._hold(written)
            self._csr = None
        self._hold(edges)

    def finish(self) -> CsrWriter:
        with progress("Writing edges", self._held, "edges") as bar:
            csr = self._write_held(sum(map(len, self._sorters.values())), bar.update)
        self._sorters.clear()
        csr.finish()
        return csr

    def _add_grouped(self, edges: Edges, previous: int) -> None:
        self._last = int(edges.dst[-1])
        # The first write waits, in case the input is small or only starts in order.
        enough = (
            self._capacity // 2 if self._csr is None else min(self._window, self._capacity // 2)
        )
        if self._last > previous and self._held + len(edges.dst) >= enough:
            # The last destination may have more edges to come.
            cut = int(edges.dst.searchsorted(edges.dst[-1]))
            self._hold(edges.part(slice(cut)))
            self._write_held(self._expected_edges or 32 * max(enough, self._held), lambda _: None)
            edges = edges.part(slice(cut, None))
        self._hold(edges)

    def _hold(self, edges: Edges) -> None:
        self._held += len(edges.dst)
        if self._layout.bands == 1:
            self._sorter(0).add(edges)
            return
        bands = (edges.dst.astype(np.int64) >> self._layout.dst_bits).astype(np.uint16)
        by_band = np.split(bands.argsort(kind="stable"), np.bincount(bands).cumsum()[:-1])
        for band, rows in enumerate(by_band):
            if len(rows):
                self._sorter(band).add(edges.part(rows))

    def _sorter(self, band: int) -> Sorter:
        if band not in self._sorters:
            self._sorters[band] = Sorter(
                self._layout, self._weighted, self._capacity, self._window, self._folder.parent
            )
        return self._sorters[band]

    def _write_held(self, expected: int, on_written: Callable[[int], object]) -> CsrWriter:
        if self._csr is None:
            self._csr = CsrWriter(
                self._folder, self._layout, self._num_nodes, self._weighted, expected
            )
        for band, sorter in sorted(self._sorters.items()):
            for records in one_ahead(sorter.drain()) if len(sorter) else ():
                self._csr.append(band, records)
                on_written(len(records.keys))
        self._held = 0
        return self._csr
