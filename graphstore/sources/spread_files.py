"""Edge files read on several machines, a file at a time, each by an `EdgeFiles` of its own."""

from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from graphstore.building.edges import Edges
from graphstore.building.parts import Parts
from graphstore.cache import scratch_folder
from graphstore.progress import progress
from graphstore.sources.edge_files import EdgeFiles, Reading
from graphstore.sources.numbering import GivenIds, Nodes, SortedNames
from graphstore.threads import Mapper


class _File(NamedTuple):
    number: int
    path: Path
    rows: int | None


class _Counts(NamedTuple):
    rows: int | None
    skipped: Counter[str]


class SpreadFiles(EdgeFiles):
    def __init__(self, sources: Any, reading: Reading, scratch: Path, spread: Mapper) -> None:
        super().__init__(sources, reading, scratch)
        self._spread = spread

    def survey(self, nodes: Nodes, memory: int) -> None:
        count = nodes.count if isinstance(nodes, GivenIds) else None
        files = self._files()
        with progress("Reading names", len(files), "files") as bar:
            found = self._spread(partial(_survey, self.reading, count), files)
            for file, (names, types, counts) in zip(files, found, strict=True):
                nodes.meet(names)
                self.types.meet(types)
                self._note(file, counts)
                bar.update()

    def final(self, nodes: Nodes, kept: list[Edges] | None) -> Parts:
        return Parts(partial(_edges, self.reading, nodes, self.types), self._files(), self._note)

    def _files(self) -> list[_File]:
        return [_File(i, table.path.absolute(), table.rows) for i, table in enumerate(self.tables)]

    def _note(self, file: _File, counts: _Counts) -> None:
        table = self.tables[file.number]
        table.rows, table.skipped = counts
        if table is self.tables[-1]:
            self.check_not_empty()


@contextmanager
def _opened(reading: Reading, file: _File) -> Iterator[EdgeFiles]:
    with scratch_folder() as scratch:
        edges = EdgeFiles(file.path, reading, scratch)
        edges.tables[0].rows = file.rows
        yield edges


def _counts(edges: EdgeFiles) -> _Counts:
    return _Counts(edges.tables[0].rows, edges.tables[0].skipped)


def _survey(reading: Reading, count: int | None, file: _File) -> tuple[pa.Array, pa.Array, _Counts]:
    nodes = SortedNames() if count is None else GivenIds(count)
    with _opened(reading, file) as edges:
        edges.survey(nodes, 0)
        return nodes.met(), edges.types.met(), _counts(edges)


def _edges(
    reading: Reading, nodes: Nodes, types: SortedNames, file: _File
) -> Generator[Edges, None, _Counts]:
    with _opened(reading, file) as edges:
        edges.types = types
        yield from edges.final(nodes, None)
        return _counts(edges)
