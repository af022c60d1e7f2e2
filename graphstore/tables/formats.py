"""Choosing the reader for a file."""

from collections.abc import Callable
from pathlib import Path

from graphstore.errors import InputError
from graphstore.tables import conceptnet
from graphstore.tables.arrays import ArrayTable
from graphstore.tables.blocks import COMPRESSIONS, open_bytes
from graphstore.tables.layout import TextOptions, find_layout
from graphstore.tables.ntriples import NTriplesTable
from graphstore.tables.parquet import ParquetTable
from graphstore.tables.table import Table
from graphstore.tables.text import TextTable

# Read as blank-separated text, some of these would give a wrong graph and no error.
_UNREAD = {".json", ".jsonl", ".mtx", ".n3", ".nq", ".owl", ".rdf", ".ttl", ".xlsx", ".xml", ".zip"}


def open_table(
    path: Path,
    options: TextOptions,
    is_header: Callable[[list[str]], bool],
    scratch: Path,
    alone: bool = True,
) -> Table:
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is not a regular file; a source may be read twice")
    with open_bytes(path) as stream:
        opening = stream.read(64).removeprefix(b"\xef\xbb\xbf").lstrip()
    suffix = (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()
    if suffix in (".parquet", ".pq"):
        return ParquetTable(path)
    if suffix in (".npy", ".npz"):
        return ArrayTable(path, scratch)
    if suffix in (".nt", ".ntriples"):
        return NTriplesTable(path, alone)
    if suffix in _UNREAD:
        raise InputError(f"{path}: {suffix} files are not read; export CSV, Parquet or N-Triples")
    if opening.startswith(conceptnet.SIGNATURE):
        return conceptnet.ConceptNetTable(path)
    return TextTable(path, find_layout(path, options, is_header))
