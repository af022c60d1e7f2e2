"""Finding WordNet 3.0's files, and fetching them when the machine has none."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nltk
from filelock import FileLock
from nltk.data import FileSystemPathPointer, PathPointer

from graphstore.cache import cache_folder
from graphstore.errors import InputError
from graphstore.progress import note

_DEADLINE_SECONDS = 300


def locate_wordnet() -> PathPointer:
    """`$WNSEARCHDIR`, else NLTK's corpus, Debian's package, or a copy fetched into the cache."""
    if chosen := os.environ.get("WNSEARCHDIR"):
        if not (Path(chosen) / "data.noun").is_file():
            raise InputError(f"{chosen}: WNSEARCHDIR must name WordNet's dict folder (data.noun)")
        return _pointer(Path(chosen))
    for resource in ("corpora/wordnet/", "corpora/wordnet.zip/wordnet/"):
        try:
            return nltk.data.find(resource)
        except LookupError:
            continue
    if Path("/usr/share/wordnet/data.noun").is_file():
        return _pointer(Path("/usr/share/wordnet"))
    cache = cache_folder("wordnet")
    with FileLock(cache / "lock", timeout=3 * _DEADLINE_SECONDS):
        if not (cache / "dict").exists():
            _fetch(cache / "dict")
    return _pointer(cache / "dict")


def _pointer(folder: Path) -> PathPointer:
    # NLTK refuses to read outside the folders on its path.
    nltk.data.path.append(str(folder.resolve()))
    return FileSystemPathPointer(str(folder.resolve()))


def _fetch(target: Path) -> None:
    note("Fetching WordNet 3.0")
    for source in (_from_debian, _from_nltk):
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            try:
                source(Path(scratch)).rename(target)
                return
            except (OSError, subprocess.SubprocessError):
                continue
    raise InputError(
        "WordNet 3.0 is not installed and could not be fetched. Install Debian's wordnet-base or "
        "NLTK's wordnet corpus, or set WNSEARCHDIR to a WordNet dict folder"
    )


def _from_debian(scratch: Path) -> Path:
    """Unpack `wordnet-base` with package lists of our own, which needs no root."""
    (scratch / "lists" / "partial").mkdir(parents=True)
    apt = ["apt-get", "-o", f"Dir::State::Lists={scratch}/lists", "-o", f"Dir::Cache={scratch}"]
    _run([*apt, "update"], scratch, check=False)  # One broken source should not stop us.
    _run([*apt, "download", "wordnet-base"], scratch)
    _run(["dpkg-deb", "-x", *map(str, scratch.glob("*.deb")), "files"], scratch)
    return scratch / "files/usr/share/wordnet"


def _from_nltk(scratch: Path) -> Path:
    _run([sys.executable, "-m", "nltk.downloader", "-e", "-d", str(scratch), "wordnet"], scratch)
    shutil.unpack_archive(scratch / "corpora/wordnet.zip", scratch / "files")
    return scratch / "files/wordnet"


def _run(command: list[str], folder: Path, check: bool = True) -> None:
    subprocess.run(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_DEADLINE_SECONDS,
        check=check,
    )
