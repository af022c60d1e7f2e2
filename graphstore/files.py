"""Opening users' files, with errors that name them."""

import codecs
import io
import json
import lzma
from collections.abc import Iterator, Set
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TextIO

import xxhash

from graphstore.errors import InputError

LONGEST_LINE = 1 << 24
_LONGEST_SETTINGS = 1 << 20
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd"}
# What people keep tables or vectors in, and would only be called "not UTF-8".
_BINARY = {".7z", ".arrow", ".bin", ".feather", ".mat", ".ods", ".parquet", ".pkl", ".pt"}
_BINARY |= {".tar", ".tgz", ".xls", ".xlsx", ".zip"}


def format_suffix(path: Path) -> str:
    """`.csv` for `a.CSV.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path).suffix.lower()


def refuse_other_formats(path: Path, wanted: str, also: Set[str] = frozenset()) -> None:
    """For a reader of text. `also` are suffixes of text that it would misread."""
    if (suffix := format_suffix(path)) in _BINARY | also:
        raise InputError(f"{path}: {suffix} files are not read; export {wanted}")


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a text, decompressed as its suffix says."""
    with path.open("rb") as file:
        try:
            yield past_bom(_decompressed(file, _COMPRESSIONS.get(path.suffix.lower())))
        except (OSError, EOFError, lzma.LZMAError) as error:
            raise InputError(f"{path}: cannot be read: {error}") from None


def _decompressed(file: IO[bytes], compression: str | None) -> Any:
    if compression in (None, "xz"):
        return lzma.LZMAFile(file) if compression else file
    import pyarrow as pa  # Settings are read through here too, by commands that need no Arrow.

    return io.BufferedReader(pa.input_stream(file, compression=compression))


def past_bom(stream: Any) -> IO[bytes]:
    if stream.peek(3).startswith(codecs.BOM_UTF8):
        stream.read(3)
    return stream


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with open_bytes(path) as raw, io.TextIOWrapper(raw, "utf-8", newline="") as stream:
            yield stream
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from None


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    with open_text(path) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(LONGEST_LINE + 1), ""), start=1):
            if len(line) > LONGEST_LINE:
                raise InputError(f"{path}, line {number}: is over {LONGEST_LINE:,} characters long")
            yield number, line


def read_settings(path: Path) -> str:
    with open_text(path) as stream:
        if len(text := stream.read(_LONGEST_SETTINGS + 1)) > _LONGEST_SETTINGS:
            raise InputError(f"{path}: is over {_LONGEST_SETTINGS:,} characters long")
    return text


def read_json(path: Path) -> Any:
    try:
        with open_text(path) as stream:
            return json.load(stream)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not JSON: {error.msg}") from None
    except RecursionError:
        raise InputError(f"{path}: is nested too deeply") from None


def content_digest(path: Path) -> str:
    """A fingerprint of a file, or of every file in a folder."""
    digest = xxhash.xxh3_64()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if not file.is_dir():
            with file.open("rb") as stream:
                while block := stream.read(1 << 20):
                    digest.update(block)
    return digest.hexdigest()
