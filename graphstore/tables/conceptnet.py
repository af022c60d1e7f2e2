"""ConceptNet's assertions: an id, the relation, the start, the end, and JSON with the weight."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from graphstore.tables.blocks import Dialect
from graphstore.tables.layout import Layout, Row
from graphstore.tables.text import TextTable

SIGNATURE = b"/a/["
_HEADER = ["assertion", "relation", "start", "end", "weight"]


class ConceptNetTable(TextTable):
    def __init__(self, path: Path) -> None:
        dialect = Dialect(ord("\t"))
        super().__init__(path, Layout(dialect, Row(0, _HEADER, False), len(_HEADER), []))

    def _read(
        self, columns: Sequence[int]
    ) -> Iterator[tuple[Sequence[pa.Array], Callable[[int], str]]]:
        for arrays, place in super()._read(columns):
            pairs = zip(arrays, columns, strict=True)
            yield [_weights(a) if _HEADER[c] == "weight" else a for a, c in pairs], place


def _weights(info: pa.Array) -> pa.Array:
    # A quote inside a JSON string is escaped, so this can match nothing but the key.
    found = pc.extract_regex(info, r'[{,]\s*"weight"\s*:\s*(?P<weight>[^,}\s]*)\s*[,}]')
    return pc.struct_field(found, "weight")
