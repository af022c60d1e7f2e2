"""Each distinct region's features, once, in a Zarr array inside the prepared data."""

from pathlib import Path
from typing import Any

import numpy as np
import zarr

from graphstore import InputError
from graphstore.storage.mapping import ChunkMap, chunk_key, chunk_rows
from graphstore.storage.metadata import METADATA, check_version, digest
from pzsl.data.dataset import REGIONS, Dataset
from pzsl.geometry import union_boxes

FORMAT_VERSION = 1


class RegionIndex:
    """The distinct subject, object and union boxes of a dataset, sorted by image."""

    def __init__(self, dataset: Dataset) -> None:
        if dataset.boxes is None:
            raise InputError(f"{dataset.folder}: has no boxes, so there are no regions to extract")
        boxes = np.concatenate([dataset.boxes, union_boxes(dataset.boxes)[:, None]], axis=1)
        keys = np.column_stack([dataset.image.repeat(3), boxes.reshape(-1, 4)])
        distinct, inverse = np.unique(keys, axis=0, return_inverse=True)
        self.boxes = distinct[:, 1:].astype(np.float32)
        # Image i has the regions from starts[i] to starts[i + 1].
        self.starts = np.searchsorted(distinct[:, 0], np.arange(len(dataset.images) + 1))
        # (triplets, 3): subject, object, union.
        self.of_triplet = inverse.reshape(-1, 3)


def create_regions(folder: Path, shape: tuple[int, int], source: dict[str, Any]) -> None:
    """`source` is all that the features depend on."""
    rows = chunk_rows(2 * shape[1], shape[0])
    attributes: Any = {"format_version": FORMAT_VERSION, "source": source, "images_done": 0}
    zarr.create_array(
        folder,
        shape=shape,
        chunks=(rows, shape[1]),
        dtype="float16",
        compressors=None,
        attributes=attributes,
    )


def open_regions(dataset: Dataset, writable: bool = False) -> zarr.Array | None:
    """The array, perhaps unfinished, or None if extraction never began."""
    folder = dataset.folder / REGIONS
    if not folder.exists():
        return None
    try:
        array = zarr.open_array(folder, mode="r+" if writable else "r")
        attributes: Any = array.attrs
        version, fingerprint = attributes["format_version"], attributes["source"]["data"]
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder / METADATA}: damaged; delete {folder} and extract again"
        ) from None
    check_version(version, FORMAT_VERSION, folder)
    if fingerprint != dataset.fingerprint:
        raise InputError(f"{folder}: was extracted for other data; delete it and extract again")
    # A chunk that is all zeros must exist too, since a missing one is an error.
    return array.with_config({"write_empty_chunks": True})


def regions_fingerprint(dataset: Dataset) -> str | None:
    """None for a dataset without pixels. Unfinished features are an error."""
    array = open_regions(dataset)
    if array is None:
        return None
    if array.attrs["images_done"] != len(dataset.images):
        raise InputError(f"{dataset.folder}: extraction is unfinished; run `data extract` again")
    return digest([array.attrs["source"], array.attrs["files"]])


def map_regions(dataset: Dataset) -> ChunkMap:
    array = open_regions(dataset)
    if array is None:
        raise InputError(f"{dataset.folder}: has no region features; run `data extract`")
    mapped = ChunkMap(array.shape, np.dtype(np.float16), array.chunks[0])
    for index in range(array.nchunks):
        mapped.attach(index, dataset.folder / REGIONS / chunk_key(index, 2))
    return mapped
