"""Each distinct region's features, once, in a Zarr array inside the prepared data."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from graphstore import InputError
from graphstore.files import read_json
from graphstore.storage.mapping import ChunkMap, chunk_key, chunk_rows
from graphstore.storage.metadata import METADATA, check_version, digest
from pzsl.data.columns import differs_from_last
from pzsl.data.dataset import REGIONS, Dataset
from pzsl.geometry import with_unions

FORMAT_VERSION = 1
# Beside the array's own files.
BACKBONE, OF_TRIPLET = "backbone", "of_triplet.npy"


class RegionIndex:
    """The distinct subject, object and union boxes of a dataset, sorted by image."""

    def __init__(self, dataset: Dataset) -> None:
        if dataset.boxes is None:
            raise InputError(f"{dataset.folder}: has no boxes, so there are no regions to extract")
        images, boxes = dataset.image.repeat(3), with_unions(dataset.boxes).reshape(-1, 4)
        order = np.lexsort((*boxes.T[::-1], images))
        is_new = differs_from_last(column[order] for column in (images, *boxes.T))
        self.boxes = boxes[order[is_new]]
        # Image i has the regions from starts[i] to starts[i + 1].
        self.starts = images[order[is_new]].searchsorted(np.arange(len(dataset.images) + 1))
        # (triplets, 3): subject, object, union.
        self.of_triplet = np.empty((len(dataset.image), 3), np.int64)
        self.of_triplet.ravel()[order] = is_new.cumsum() - 1

    def of_image(self, image: int) -> slice:
        return slice(self.starts[image], self.starts[image + 1])


def create_regions(folder: Path, shape: tuple[int, ...], source: dict[str, Any]) -> None:
    """`source` is all that the features depend on."""
    rows = chunk_rows(2 * math.prod(shape[1:]), shape[0])
    attributes: Any = {"format_version": FORMAT_VERSION, "source": source}
    zarr.create_array(
        folder,
        shape=shape,
        chunks=(rows, *shape[1:]),
        dtype="float16",
        compressors=None,
        attributes=attributes | {"images_done": 0, "skipped": {}},
    )


def open_regions(dataset: Dataset, writable: bool = False) -> zarr.Array | None:
    """The array, perhaps unfinished, or None if extraction never began."""
    folder = dataset.folder / REGIONS
    if not folder.exists():
        return None
    try:
        array = zarr.open_array(folder, mode="r+" if writable else "r")
        attributes: Any = array.attrs
        version, fingerprint = attributes["format_version"], attributes["source"]["triplets"]
    except (ValueError, KeyError, TypeError):
        raise _damaged(folder / METADATA) from None
    check_version(version, FORMAT_VERSION, folder)
    if fingerprint != dataset.triplets.fingerprint:
        raise InputError(f"{folder}: was extracted for other data; delete it and extract again")
    # A chunk that is all zeros must exist too, since a missing one is an error.
    return array.with_config({"write_empty_chunks": True})


def extracted_for(data: Path) -> str | None:
    """The fingerprint of the triplets that a folder has regions for, if it has any."""
    try:
        return read_json(data / REGIONS / METADATA)["attributes"]["source"]["triplets"]
    except (OSError, InputError, KeyError, TypeError):
        return None


def regions_fingerprint(dataset: Dataset) -> str | None:
    """None for a dataset without pixels. Unfinished features are an error."""
    array = open_regions(dataset)
    if array is None:
        return None
    if array.attrs["images_done"] != len(dataset.images):
        raise InputError(f"{dataset.folder}: extraction is unfinished; run `data extract` again")
    return digest([array.attrs["source"], array.attrs["files"]])


def backbone_settings(dataset: Dataset) -> dict[str, Any]:
    attributes: Any = _existing(dataset).attrs
    return attributes["source"]["backbone"]


def images_folder(dataset: Dataset) -> Path:
    """Where the images were at extraction."""
    return Path(str(_existing(dataset).attrs["images"]))


def triplet_regions(dataset: Dataset) -> np.ndarray:
    """`RegionIndex.of_triplet`, with -1 for a region that has no features."""
    try:
        return np.load(dataset.folder / REGIONS / OF_TRIPLET).reshape(len(dataset.image), 3)
    except (OSError, ValueError, EOFError):
        raise _damaged(dataset.folder / REGIONS / OF_TRIPLET) from None


def map_regions(dataset: Dataset) -> ChunkMap:
    array = _existing(dataset)
    mapped = ChunkMap(array.shape, np.dtype(np.float16), array.chunks[0])
    for index in range(array.nchunks):
        mapped.attach(index, dataset.folder / REGIONS / chunk_key(index, array.ndim))
    return mapped


def _existing(dataset: Dataset) -> zarr.Array:
    if (array := open_regions(dataset)) is None:
        raise InputError(f"{dataset.folder}: has no region features; run `data extract`")
    return array


def _damaged(file: Path) -> InputError:
    return InputError(f"{file}: damaged; delete {file.parent} and extract again")
