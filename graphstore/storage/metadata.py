"""`zarr.json` documents that carry their own checksum."""

import json
from pathlib import Path
from typing import Any

import xxhash

from graphstore.errors import StoreError

FORMAT_VERSION = 1
METADATA = "zarr.json"

Document = dict[str, Any]


def digest(value: Any) -> str:
    """A short fingerprint of anything that JSON can hold."""
    return xxhash.xxh3_64_hexdigest(_canonical(value))


def write_metadata(folder: Path, document: Document, attributes: Document) -> str:
    """Write a Zarr document with our attributes, and return its checksum."""
    sealed = _sealed(document, {**attributes, "format_version": FORMAT_VERSION})
    folder.mkdir(parents=True, exist_ok=True)
    (folder / METADATA).write_bytes(_canonical(sealed))
    return sealed["attributes"]["checksum"]


def write_group(folder: Path, attributes: Document) -> str:
    return write_metadata(folder, {"zarr_format": 3, "node_type": "group"}, attributes)


def parse_metadata(raw: bytes, file: str, checksum: str | None = None) -> Document:
    """Parse and check a document. `checksum` is what its parent recorded for it."""
    try:
        document = json.loads(raw)
        attributes = dict(document["attributes"])
        version = int(attributes["format_version"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise StoreError(f"{file}: damaged, or not part of a graph store") from None
    check_version(version, FORMAT_VERSION, file)
    found = attributes.pop("checksum", None)
    document.pop("consolidated_metadata", None)  # Zarr's own tools may have added it.
    if _sealed(document, attributes)["attributes"]["checksum"] != found:
        raise StoreError(f"{file}: damaged (its checksum does not match)")
    if checksum not in (None, found):
        raise StoreError(f"{file}: belongs to another store")
    return document


def check_version(found: int, supported: int, file: object) -> None:
    if found > supported:
        raise StoreError(
            f"{file}: format version {found} is newer than this release reads ({supported}); "
            "upgrade pzsl"
        )


def _sealed(document: Document, attributes: Document) -> Document:
    checksum = digest({**document, "attributes": attributes})
    return {**document, "attributes": {**attributes, "checksum": checksum}}


def _canonical(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, indent=1).encode()
