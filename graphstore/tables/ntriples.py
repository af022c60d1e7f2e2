"""N-Triples."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyoxigraph

from graphstore.errors import InputError
from graphstore.files import content_digest
from graphstore.tables.blocks import open_bytes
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
            has_mark = stream.read(3) == b"\xef\xbb\xbf"
        with open_bytes(self.path) as stream:
            stream.read(3 * has_mark)
            quads, done = pyoxigraph.parse(stream, pyoxigraph.RdfFormat.N_TRIPLES), 0
            try:
                while batch := [(q.subject, q.predicate, q.object) for q in islice(quads, _BATCH)]:
                    arrays = [pa.array([self._name(row[c]) for row in batch]) for c in columns]
                    yield arrays, self._rows_from(done, "triple")
                    done += len(batch)
            except SyntaxError as error:
                cause = str(error.msg).partition(": ")[2] or error.msg
                raise InputError(f"{self.path}, line {error.lineno}: {cause:.200}") from None

    def _name(self, term: Any) -> str:
        if type(term) is pyoxigraph.NamedNode:
            return term.value
        return f"{term}{self._suffix}" if type(term) is pyoxigraph.BlankNode else str(term)
