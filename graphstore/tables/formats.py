"""Choosing the reader for a file."""

import re
import stat
from collections.abc import Callable
from pathlib import Path

from graphstore.errors import InputError
from graphstore.files import format_suffix, open_bytes, refuse_other_formats
from graphstore.tables import conceptnet
from graphstore.tables.arrays import ArrayTable
from graphstore.tables.layout import TextOptions, find_layout
from graphstore.tables.ntriples import NTriplesTable
from graphstore.tables.parquet import ParquetTable
from graphstore.tables.table import Table
from graphstore.tables.text import TextTable

# Read as blank-separated text, some of these would give a wrong graph and no error.
_UNREAD = {".json", ".jsonl", ".jsonld", ".ndjson", ".n3", ".nq", ".owl", ".rdf", ".trig", ".ttl"}
_UNREAD |= {".dot", ".gexf", ".gml", ".graphml", ".gv", ".mtx", ".xml"}
# A last suffix names the compression inside the file, as in pandas' examples.
_PARQUET = r"\.(parquet|pq)(\.(gz|gzip|snappy|zst|zstd))?$"


def open_table(
    path: Path,
    options: TextOptions,
    is_header: Callable[[list[str]], bool],
    scratch: Path,
    alone: bool = True,
) -> Table:
    if not stat.S_ISREG(path.stat().st_mode):
        raise InputError(f"{path}: is not a regular file; a source may be read twice")
    suffix = format_suffix(path)
    if re.search(_PARQUET, path.name.lower()):
        return ParquetTable(path)
    if suffix in (".npy", ".npz"):
        return ArrayTable(path, scratch)
    if suffix in (".nt", ".ntriples"):
        return NTriplesTable(path, alone)
    refuse_other_formats(path, "CSV, Parquet or N-Triples", _UNREAD)
    with open_bytes(path) as stream:
        opening = stream.read(64).lstrip()
    if opening.startswith(conceptnet.SIGNATURE):
        return conceptnet.ConceptNetTable(path)
    return TextTable(path, find_layout(path, options, is_header))
