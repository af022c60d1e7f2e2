"""N-Triples."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyoxigraph

from graphstore.errors import InputError
from graphstore.files import content_digest, open_bytes
from graphstore.tables.table import Table

_BATCH = 1 << 15
_MOST_NESTED = 1000


class _Shallow:
    """A stream that refuses what would overflow the parser's stack."""

    def __init__(self, stream: IO[bytes], path: Path) -> None:
        self._stream, self._path, self._line, self._opened = stream, path, 1, 0

    def read(self, size: int) -> bytes:
        text = self._stream.read(size)
        if self._opened or b"<<(" in text:
            for number, part in enumerate(text.split(b"\n")):
                self._opened = part.count(b"<<(") + (0 if number else self._opened)
                if self._opened > _MOST_NESTED:
                    place = f"{self._path}, line {self._line + number}"
                    raise InputError(f"{place}: nests over {_MOST_NESTED:,} triple terms")
        self._line += text.count(b"\n")
        return text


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
            shallow: Any = _Shallow(stream, self.path)
            quads, done = pyoxigraph.parse(shallow, pyoxigraph.RdfFormat.N_TRIPLES), 0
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
