"""Large JSON files, zipped or not, decoded straight into typed values."""

import codecs
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, Any
from zipfile import BadZipFile, ZipFile

import msgspec

from graphstore import InputError
from pzsl.data.triplet import MOST_PIXELS

Pixels = Annotated[float, msgspec.Meta(gt=-MOST_PIXELS, lt=MOST_PIXELS)]
_MOST_BYTES = 4 << 30
_START_BYTES = 1 << 12


def read_start(path: Path) -> bytes:
    """Enough of the file to tell what it is."""
    with _opened(path) as stream:
        return stream.read(_START_BYTES).lstrip()


def read_bytes(path: Path) -> bytes:
    with _opened(path) as stream:
        return stream.read()


def read_typed(path: Path, shape: Any) -> Any:
    return decode(read_bytes(path), shape, path)


def decode(content: bytes | msgspec.Raw, shape: Any, place: object) -> Any:
    try:
        return msgspec.json.decode(content, type=shape)
    except msgspec.ValidationError as error:
        raise InputError(f"{place}: {error}") from None
    except msgspec.DecodeError as error:
        text, byte = bytes(content), re.search(r"\(byte (\d+)\)", str(error))
        if line := text.count(b"\n", 0, int(byte[1]) if byte else None):
            place = f"{place}, line {line + 1}"
        raise InputError(f"{place}: not JSON: {str(error).rpartition(': ')[2]}") from None
    except UnicodeDecodeError:
        raise InputError(f"{place}: is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{place}: is nested too deeply") from None


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        stream, size = _unzipped(path) if path.suffix.lower() == ".zip" else _plain(path)
        with stream:
            if size > _MOST_BYTES:
                raise InputError(f"{path}: holds over {_MOST_BYTES >> 30} GiB; use JSON Lines")
            if stream.read(3) != codecs.BOM_UTF8:
                stream.seek(0)
            yield stream
    except (BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(f"{path}: cannot be unzipped: {error}") from None


def _plain(path: Path) -> tuple[IO[bytes], int]:
    return path.open("rb"), path.stat().st_size


def _unzipped(path: Path) -> tuple[IO[bytes], int]:
    with ZipFile(path) as archive:
        # macOS adds a hidden twin of each file.
        files = [f for f in archive.infolist() if re.search(r"(^|/)[^./][^/]*$", f.filename)]
        if len(files) > 1:
            files = [f for f in files if re.search(r"(^|/)relationships[^/]*\.json$", f.filename)]
        if len(files) != 1 or files[0].flag_bits & 1:
            raise InputError(f"{path}: must hold one annotation file, with no password")
        return archive.open(files[0]), files[0].file_size
