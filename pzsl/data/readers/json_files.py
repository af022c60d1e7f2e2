"""Large JSON files, zipped or not, decoded straight into typed values."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, Any
from zipfile import BadZipFile, ZipFile

import msgspec

from graphstore import InputError
from graphstore.files import open_bytes, past_bom
from pzsl.data.triplet import MOST_PIXELS

Pixels = Annotated[float, msgspec.Meta(gt=-MOST_PIXELS, lt=MOST_PIXELS)]
# Finding a label's node takes time in the square of its length.
LONGEST_FIELD = 1 << 12
Name = Annotated[str, msgspec.Meta(max_length=LONGEST_FIELD)]
_MOST_BYTES = 4 << 30
_START_BYTES = 1 << 12


def read_start(path: Path) -> bytes:
    """Enough of the file to tell what it is."""
    with _opened(path) as stream:
        return stream.read(_START_BYTES).lstrip()


def read_typed(path: Path, shape: Any) -> Any:
    _check_size(path, path.stat().st_size)
    content = bytearray()  # Grown in place: one `read` would hold the file twice.
    with _opened(path) as stream:
        while block := stream.read(1 << 20):
            content += block
            _check_size(path, len(content))
    return decode(content, shape, path)


def decode(content: bytes | bytearray | msgspec.Raw, shape: Any, place: object) -> Any:
    try:
        return msgspec.json.decode(content, type=shape)
    except msgspec.ValidationError as error:
        raise InputError(f"{place}: {error}") from None
    except msgspec.DecodeError as error:
        text = content if isinstance(content, bytearray) else bytes(content)
        cause, _, byte = str(error).rpartition(": ")[2].removesuffix(")").partition(" (byte ")
        at = int(byte or len(text))
        if line := text.count(b"\n", 0, at):
            place = f"{place}, line {line + 1}"
        shown = f" at {text[at : at + 20].decode(errors='replace')!r}" if at < len(text) else ""
        raise InputError(f"{place}: not JSON: {cause}{shown}") from None
    except UnicodeDecodeError:
        raise InputError(f"{place}: is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{place}: is nested too deeply") from None


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    if path.suffix.lower() != ".zip":
        with open_bytes(path) as stream:
            yield stream
        return
    try:
        with _unzipped(path) as stream:
            yield past_bom(stream)
    except (BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(f"{path}: cannot be unzipped: {error}") from None


def _check_size(path: Path, size: int) -> None:
    if size > _MOST_BYTES:
        raise InputError(f"{path}: holds over {_MOST_BYTES >> 30} GiB; use JSON Lines")


def _unzipped(path: Path) -> IO[bytes]:
    with ZipFile(path) as archive:
        # macOS adds a hidden twin of each file.
        files = [f for f in archive.infolist() if re.search(r"(^|/)[^./][^/]*$", f.filename)]
        if len(files) > 1:
            files = [f for f in files if re.search(r"(^|/)relationships[^/]*\.json$", f.filename)]
        if len(files) != 1 or files[0].flag_bits & 1:
            raise InputError(f"{path}: must hold one annotation file, with no password")
        _check_size(path, files[0].file_size)
        return archive.open(files[0])
