"""Making a finished group appear at a path or a URL, whole or not at all."""

import shutil
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from graphstore.cache import cache_folder
from graphstore.progress import progress
from graphstore.storage.atomic import Marker, atomic_folder, check_replaceable, locked
from graphstore.storage.lease import LEASE, Lease
from graphstore.storage.location import Location
from graphstore.storage.metadata import METADATA

_UPLOADS_AT_ONCE = 4


def publishing(location: Location, marker: Marker, overwrite: bool) -> AbstractContextManager[Path]:
    """Yield a local folder to write the group in. Scratch files may go in its parent."""
    if location.local:
        return atomic_folder(location.local, marker, overwrite=overwrite)
    return _uploading(location, marker, overwrite)


@contextmanager
def _uploading(location: Location, marker: Marker, overwrite: bool) -> Iterator[Path]:
    """Object stores cannot rename, so the group's metadata is removed first and written last."""
    _check_free(location, marker, overwrite)
    name = uuid.uuid5(uuid.NAMESPACE_URL, location.url).hex
    staging = cache_folder("uploads") / name
    with locked(staging, location):
        try:
            shutil.rmtree(staging / "work", ignore_errors=True)  # A killed build's.
            folder = staging / "work" / "new"
            folder.mkdir(parents=True)
            yield folder
            with Lease(location) as lease:
                _check_free(location, marker, overwrite)
                lease.in_use = True
                _clear(location)
                _upload(folder, location, lease)
                lease.in_use = False
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _check_free(location: Location, marker: Marker, overwrite: bool) -> None:
    if (location / METADATA).call("exists"):
        content = (location / METADATA).read()
        check_replaceable(location, marker, content, location.children(), overwrite)
    elif not (location / LEASE).call("exists") and location.call("find"):
        check_replaceable(location, marker, b"", [], overwrite)


def _clear(location: Location) -> None:
    if (location / METADATA).call("exists"):
        (location / METADATA).call("rm_file")
    for file in location.files():
        if not file.url.endswith(f"/{LEASE}"):
            file.call("rm_file")


def _upload(folder: Path, location: Location, lease: Lease) -> None:
    def put(file: Path) -> None:
        lease.check()
        (location / file.relative_to(folder).as_posix()).call("pipe_file", file.read_bytes())

    files = [file for file in folder.rglob("*") if file.is_file() and file != folder / METADATA]
    with (
        ThreadPoolExecutor(_UPLOADS_AT_ONCE) as threads,
        progress(f"Uploading {location}", len(files), "files") as bar,
    ):
        for _ in threads.map(put, files):
            bar.update()
    put(folder / METADATA)
