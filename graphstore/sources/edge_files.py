"""The edges of many files, as blocks of ids."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from graphstore.building.edges import Edges
from graphstore.building.store_writer import MOST_EDGE_TYPES
from graphstore.errors import InputError
from graphstore.progress import note, progress
from graphstore.sources.numbering import Nodes, SortedNames
from graphstore.sources.roles import Choices, find_roles, is_edge_header
from graphstore.storage.location import Place
from graphstore.tables.formats import open_table
from graphstore.tables.layout import TextOptions
from graphstore.tables.ntriples import NTriplesTable
from graphstore.tables.table import Table
from graphstore.threads import one_ahead

# Hidden files, and what Spark and others put beside their parts.
_MARKERS = r"\.|_(SUCCESS|metadata|common_metadata|started_|committed_)"


class Reading(NamedTuple):
    options: TextOptions
    choices: Choices
    # Whether other files hold more of the same graph.
    is_part: bool = False


class EdgeFiles:
    """Names need two passes. The second reads the files again, unless the first could keep them."""

    def __init__(self, sources: Place | Sequence[Place], reading: Reading, scratch: Path) -> None:
        options, choices, is_part = reading
        if unknown := set(choices) - {"src", "dst", "type", "weight"}:
            raise InputError(f"columns are src, dst, type and weight, not {unknown.pop()}")
        files = _expand(sources)
        self.reading = reading._replace(is_part=is_part or len(files) > 1)
        self._may_be_empty, alone = is_part, not self.reading.is_part
        is_header = partial(is_edge_header, choices=choices)
        tables = [open_table(file, options, is_header, scratch, alone) for file in files]
        self._empty = [table.path for table in tables if not table.width]
        self._roles: dict[Table, dict[str, int]] = {
            table: find_roles(table, choices) for table in tables if table.width
        }
        if not self._roles:
            raise InputError(f"{files[0]}: holds no edges")
        first, first_roles = next(iter(self._roles.items()))
        for table, roles in self._roles.items():
            if odd := roles.keys() ^ first_roles.keys():
                raise InputError(f"{table.path}: it or {first.path} lacks the {odd.pop()} column")
            if bool(table.header) != bool(first.header) and roles != first_roles:
                raise InputError(
                    f"{table.path}: only one of it and {first.path} has a header, and its columns "
                    "are in another order; choose them by number with --src and --dst"
                )
        self.tables = list(self._roles)
        self.typed = "type" in first_roles
        self.types = SortedNames()

    @property
    def count(self) -> int | None:
        counts = [table.rows for table in self._roles]
        return None if None in counts else sum(filter(None, counts))

    def survey(self, nodes: Nodes, memory: int) -> list[Edges] | None:
        """Meet every name. Returns the edges too, if they take a small part of `memory`."""
        kept: list[Edges] | None = []
        size = 0
        with progress("Reading names", self.count, "edges") as bar:
            for edges in self._read(nodes):
                size += edges.nbytes
                # Sorting will take more than both the edges and the names do now.
                if kept is not None and 3 * (size + nodes.nbytes) <= memory:
                    kept.append(edges)
                else:
                    kept = None
                bar.update(len(edges.src))
        return kept

    def settle_types(self) -> list[str]:
        names = self.types.settle()
        return list(map(str, range(self.types.count))) if names is None else names.to_pylist()

    def final(self, nodes: Nodes, kept: list[Edges] | None) -> Iterable[Edges]:
        for src, dst, types, weights in self._read(nodes) if kept is None else _handed_over(kept):
            types = None if types is None else self.types.final(types)
            yield Edges(nodes.final(src), nodes.final(dst), types, weights)

    def report(self) -> None:
        for path in self._empty:
            note(f"{path}: empty")
        for table, roles in self._roles.items():
            used = [f"{role} is {table.title(column)}" for role, column in roles.items()]
            unused = [
                f"{table.title(c)} unused" for c in range(table.width) if c not in roles.values()
            ]
            table.report([*used, *unused[:8]])

    def check_not_empty(self) -> None:
        # N-Triples allows an empty document; any other empty file is a failed export.
        allowed = self._may_be_empty or all(isinstance(each, NTriplesTable) for each in self.tables)
        if self.count == 0 and not allowed:
            raise InputError(f"{self.tables[0].path}: holds no edges")

    def _read(self, nodes: Nodes) -> Iterator[Edges]:
        for table, roles in self._roles.items():
            for batch in one_ahead(table.batches(list(roles.values()))):
                column = dict(zip(roles, batch, strict=True))
                types = self.types.read(column["type"]) if self.typed else None
                if types is not None and self.types.count > MOST_EDGE_TYPES:
                    cause = f"is one more than the {MOST_EDGE_TYPES:,} edge types allowed"
                    column["type"].refuse(types >= MOST_EDGE_TYPES, cause)
                weights = column["weight"].numbers() if "weight" in column else None
                yield Edges(nodes.read(column["src"]), nodes.read(column["dst"]), types, weights)
        self.check_not_empty()


def _expand(files: Place | Sequence[Place]) -> list[Path]:
    expanded = []
    for given in map(Path, [files] if isinstance(files, str | os.PathLike) else files):
        parts = (file for file in given.glob("*") if not re.match(_MARKERS, file.name))
        found = sorted(parts) if given.is_dir() else [given]
        if not found:
            raise InputError(f"{given}: holds no files")
        expanded += found
    if not expanded:
        raise InputError("no edge files were given")
    return expanded


def _handed_over(kept: list[Edges]) -> Iterable[Edges]:
    kept.reverse()
    while kept:
        yield kept.pop()
