"""N-Triples."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyoxigraph

from graphstore.errors import InputError
from graphstore.files import content_digest, open_bytes
from graphstore.tables.table import Table

_BATCH = 1 << 15


class NTriplesTable(Table):
    """An IRI is named without its brackets; a literal or a blank node in canonical N-Triples.

    Blank nodes belong to their file, so among several files they get its digest as a suffix.
    """

    def __init__(self, path: Path, alone: bool) -> None:
        super().__init__(path)
        self.header, self.width = ["subject", "predicate", "object"], 3
        self._suffix = "" if alone else f"@{content_digest(path)}"

    def _read(
        self, columns: Sequence[int]
    ) -> Iterator[tuple[Sequence[pa.Array], Callable[[int], str]]]:
        with open_bytes(self.path) as stream:
            quads, done = pyoxigraph.parse(stream, pyoxigraph.RdfFormat.N_TRIPLES), 0
            triples = ((q.subject, q.predicate, q.object) for q in quads)
            batch: list[tuple] = []
            try:
                # In place, so that an error leaves the count of the triples before it.
                batch += islice(triples, _BATCH)
                while batch:
                    arrays = [pa.array([self._name(row[c]) for row in batch]) for c in columns]
                    yield arrays, self._rows_from(done, "triple")
                    done, batch = done + len(batch), []
                    batch += islice(triples, _BATCH)
            except SyntaxError as error:
                cause = str(error.msg).partition(": ")[2] or error.msg
                raise InputError(f"{self.path}, line {error.lineno}: {cause:.200}") from None
            except MemoryError:  # How the parser says that its buffer is full.
                place = self._rows_from(done + len(batch), "triple")(0)
                raise InputError(f"{place}: has a term of over 16 MiB") from None

    def _name(self, term: Any) -> str:
        if type(term) is pyoxigraph.NamedNode:
            return term.value
        return f"{term}{self._suffix}" if type(term) is pyoxigraph.BlankNode else str(term)
