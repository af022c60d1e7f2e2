"""Edges in any order in, the store's edge arrays out."""

from collections.abc import Callable
from pathlib import Path

from graphstore.building.band_sorter import BandSorter
from graphstore.building.csr import CsrWriter
from graphstore.building.edges import Edges
from graphstore.building.keys import KeyLayout, is_ascending
from graphstore.progress import progress


class EdgeWriter:
    """While destinations keep ascending, finished ones go straight to the store, unspilled.

    If that order breaks later, what was written is taken back and sorted with the rest.
    """

    def __init__(
        self,
        folder: Path,
        layout: KeyLayout,
        weighted: bool,
        memory: int,
        expected_edges: int | None,
    ) -> None:
        self._folder, self._layout = folder, layout
        self._weighted, self._expected_edges = weighted, expected_edges
        self._sorter = BandSorter(layout, weighted, memory, expected_edges, folder.parent)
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
            for written in self._csr.take_back(self._sorter.window):
                self._hold(written)
            self._csr = None
        self._hold(edges)

    def finish(self) -> CsrWriter:
        with progress("Writing edges", self._held, "edges") as bar:
            csr = self._write_held(len(self._sorter), bar.update)
        self._sorter.close()
        csr.finish()
        return csr

    def _add_grouped(self, edges: Edges, previous: int) -> None:
        self._last = int(edges.dst[-1])
        # The first write waits, in case the input is small or only starts in order.
        half = self._sorter.capacity // 2
        enough = half if self._csr is None else min(self._sorter.window, half)
        if self._last > previous and self._held + len(edges.dst) >= enough:
            # The last destination may have more edges to come.
            cut = int(edges.dst.searchsorted(edges.dst[-1]))
            self._hold(edges.part(slice(cut)))
            self._write_held(self._expected_edges or 32 * max(enough, self._held), lambda _: None)
            edges = edges.part(slice(cut, None))
        self._hold(edges)

    def _hold(self, edges: Edges) -> None:
        self._held += len(edges.dst)
        self._sorter.add(edges)

    def _write_held(self, expected: int, on_written: Callable[[int], object]) -> CsrWriter:
        if self._csr is None:
            self._csr = CsrWriter(self._folder, self._layout, self._weighted, expected)
        for band, records in self._sorter.drain():
            self._csr.append(band, records)
            on_written(len(records.keys))
        self._held = 0
        return self._csr
