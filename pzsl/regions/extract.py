"""`pzsl data extract`: run a frozen backbone once an image, resumably."""

import time
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from graphstore import InputError
from graphstore.files import content_digest
from graphstore.progress import note, progress
from graphstore.storage.atomic import Marker, atomic_folder, locked
from graphstore.storage.metadata import METADATA, digest
from graphstore.threads import Mapper
from pzsl.data.dataset import REGIONS, Dataset
from pzsl.data.images import ImageFolder, image_size
from pzsl.regions.model import FASTER_RCNN, RegionModel
from pzsl.regions.store import RegionIndex, create_regions, map_regions, open_regions

_SAVE_SECONDS = 10
_MOST_OUTSIDE = 0.02


def extract(
    dataset: Dataset,
    images: Path,
    *,
    backbone: str = FASTER_RCNN,
    weights: Path | None = None,
    short_side: int = 800,
    overwrite: bool = False,
    spread: Mapper = map,
) -> tuple[int, ...]:
    """Add region features to the prepared data, and return their shape."""
    if weights and backbone != FASTER_RCNN:
        raise InputError("--weights is for Faster R-CNN; a hub backbone brings its own")
    index, files = RegionIndex(dataset), _image_files(dataset, images)
    sizes = [file.stat().st_size for file in files]
    source = {
        "data": dataset.fingerprint,
        "backbone": content_digest(Path(backbone)) if Path(backbone).is_dir() else backbone,
        "weights": content_digest(weights) if weights else None,
        "short_side": short_side,
    }
    with locked(dataset.folder, dataset.folder):
        array = None if overwrite else open_regions(dataset, writable=True)
        attributes: Any = {} if array is None else array.attrs
        done = attributes.get("images_done", 0)
        if done and (attributes["source"], attributes["files"]) != (source, digest(sizes[:done])):
            raise InputError(
                f"{dataset.folder}: has features of other images, or from another backbone, "
                "weights or size; pass --overwrite to replace them"
            )
        if done == len(files):
            return map_regions(dataset).shape
        _check_boxes(index, files, done)
        starts = index.starts
        work = (
            (files[i].absolute(), index.boxes[starts[i] : starts[i + 1]])
            for i in range(done, len(files))
        )
        features = spread(RegionModel(backbone, weights, short_side), work)
        first = next(features)
        if array is None or not done:
            marker = Marker(METADATA, "images_done")
            with atomic_folder(dataset.folder / REGIONS, marker, overwrite=True) as folder:
                create_regions(folder, (len(index.boxes), first.shape[1]), source)
            array = open_regions(dataset, writable=True)
            assert array is not None
        _fill(array, chain([first], features), index, sizes)
        return array.shape


def _image_files(dataset: Dataset, images: Path) -> list[Path]:
    folder = ImageFolder(images)
    if missing := [image for image in dataset.images if image not in folder]:
        raise InputError(
            f"{images}: lacks {len(missing):,} of the {len(dataset.images):,} images, such as "
            f"{missing[0]}. `data prepare --images` keeps only those that are there"
        )
    return [folder[image] for image in dataset.images]


def _check_boxes(index: RegionIndex, files: list[Path], done: int) -> None:
    """A few boxes miss their image in any dataset. Many mean that the photos were resized."""
    outside = []
    with progress("Checking images", len(files), "images", done) as bar:
        for image in range(done, len(files)):
            boxes = index.boxes[index.starts[image] : index.starts[image + 1]]
            missed = (boxes[:, :2] >= image_size(files[image])) | (boxes[:, 2:] <= 0)
            outside += [files[image]] * int(missed.any(axis=1).sum())
            bar.update()
    if outside:
        problem = f"{len(outside):,} boxes lie wholly outside their image, first in {outside[0]}"
        if len(outside) > _MOST_OUTSIDE * len(index.boxes):
            raise InputError(f"{problem}; were the images resized after they were annotated?")
        note(problem)


def _fill(
    array: zarr.Array, features: Iterable[np.ndarray], index: RegionIndex, sizes: list[int]
) -> None:
    """`features` are those of each image that is not yet done."""
    attributes: Any = array.attrs
    done, saved_at = attributes["images_done"], time.monotonic()
    pending = []
    with progress("Extracting regions", len(sizes), "images", done) as bar:
        for count, rows in enumerate(features, done + 1):
            pending.append(rows)
            bar.update()
            if count == len(sizes) or time.monotonic() - saved_at > _SAVE_SECONDS:
                array[index.starts[done] : index.starts[count]] = np.concatenate(pending)
                done = count
                array.update_attributes({"images_done": done, "files": digest(sizes[:done])})
                pending, saved_at = [], time.monotonic()
