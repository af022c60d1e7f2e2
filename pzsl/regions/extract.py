"""`pzsl data extract`: run a frozen backbone once an image, resumably."""

import io
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from graphstore import InputError
from graphstore.files import content_digest
from graphstore.progress import note, progress
from graphstore.storage.atomic import Marker, atomic_folder, locked, replace_file
from graphstore.storage.metadata import METADATA, digest
from graphstore.threads import Mapper
from pzsl.data.dataset import REGIONS, Dataset
from pzsl.data.images import ImageFolder, UnreadableImageError, image_size
from pzsl.geometry import are_fractions, miss_image
from pzsl.regions.backbone import Backbone
from pzsl.regions.model import RegionModel
from pzsl.regions.store import (
    BACKBONE,
    OF_TRIPLET,
    RegionIndex,
    create_regions,
    map_regions,
    open_regions,
    triplet_regions,
)

_IMAGES_AT_ONCE = 16
_SAVE_SECONDS = 10
_MOST_OUTSIDE = 0.02


def extract(
    dataset: Dataset,
    images: Path,
    backbone: Backbone,
    *,
    overwrite: bool = False,
    spread: Mapper = map,
) -> str:
    """Add region features to the prepared data, and return a summary."""
    index, files = RegionIndex(dataset), _image_files(dataset, images)
    sizes, weights = [file.stat().st_size for file in files], backbone.files()
    source = {
        "triplets": dataset.triplets.fingerprint,
        "backbone": backbone.settings,
        "weights": list(map(content_digest, weights.values())),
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
            return _summary(dataset)
        is_outside = _check_boxes(dataset, index, files)
        work = (
            [(files[i].absolute(), index.boxes[index.of_image(i)]) for i in part]
            for start in range(done, len(files), _IMAGES_AT_ONCE)
            for part in [range(start, min(start + _IMAGES_AT_ONCE, len(files)))]
        )
        parts = spread(RegionModel(backbone), work)
        first = next(parts)  # Old features stay until the new backbone has shown that it works.
        if array is None or not done:
            marker = Marker(METADATA, "images_done")
            with atomic_folder(dataset.folder / REGIONS, marker, overwrite=True) as folder:
                create_regions(folder, (len(index.boxes), *first[0][0].shape[1:]), source)
                (folder / BACKBONE).mkdir()
                for name, file in weights.items():
                    shutil.copyfile(file, folder / BACKBONE / name)
            array = open_regions(dataset, writable=True)
            assert array is not None
        array.update_attributes({"images": str(images.resolve())})
        _fill(array, chain([first], parts), dataset, index, is_outside, sizes)
        return _summary(dataset)


def _image_files(dataset: Dataset, images: Path) -> list[Path]:
    folder = ImageFolder(images)
    if missing := [image for image in dataset.images if image not in folder]:
        raise InputError(
            f"{images}: lacks {len(missing):,} of the {len(dataset.images):,} images, such as "
            f"{missing[0]}. `data prepare --images` keeps only those that are there"
        )
    return [folder[image] for image in dataset.images]


def _check_boxes(dataset: Dataset, index: RegionIndex, files: list[Path]) -> np.ndarray:
    """Which regions miss their image. A few do in any dataset; many mean resized photos."""
    if are_fractions(index.boxes):
        raise InputError(f"{dataset.folder}: its boxes are fractions of the image, not pixels")
    is_outside = np.zeros(len(index.boxes), bool)
    with progress("Checking images", len(files), "images") as bar:
        for image, file in enumerate(files):
            own = index.of_image(image)
            with suppress(UnreadableImageError):  # It is reported when its turn comes.
                is_outside[own] = miss_image(index.boxes[own], image_size(file))
            bar.update()
    if is_outside.any():
        first = files[index.starts.searchsorted(is_outside.argmax(), "right") - 1]
        problem = f"{is_outside.sum():,} boxes lie wholly outside their image, first in {first}"
        if is_outside.mean() > _MOST_OUTSIDE:
            raise InputError(f"{problem}; were the images resized after they were annotated?")
        note(f"Skipping: {problem}")
    return is_outside


def _fill(
    array: zarr.Array,
    parts: Iterable[list[tuple[np.ndarray, str]]],
    dataset: Dataset,
    index: RegionIndex,
    is_outside: np.ndarray,
    sizes: list[int],
) -> None:
    """`parts` hold the images that are not yet done."""
    attributes: Any = array.attrs
    saved = done = attributes["images_done"]
    skipped, pending, saved_at = dict(attributes["skipped"]), [], time.monotonic()
    with progress("Extracting regions", len(sizes), "images", done) as bar:
        for part in parts:
            for features, problem in part:
                if problem:
                    note(f"Skipping {problem}")
                    skipped[dataset.images[done]] = problem
                pending.append(features)
                done += 1
            bar.update(len(part))
            if done == len(sizes):
                is_skipped = np.isin(dataset.images, list(skipped)).repeat(np.diff(index.starts))
                _save_rows(dataset, index, is_outside | is_skipped)
            elif time.monotonic() - saved_at < _SAVE_SECONDS:
                continue
            array[index.starts[saved] : index.starts[done]] = np.concatenate(pending)
            state = {"images_done": done, "files": digest(sizes[:done]), "skipped": skipped}
            array.update_attributes(state)
            saved, pending, saved_at = done, [], time.monotonic()


def _save_rows(dataset: Dataset, index: RegionIndex, is_useless: np.ndarray) -> None:
    content = io.BytesIO()
    np.save(content, np.where(is_useless[index.of_triplet], -1, index.of_triplet))
    replace_file(dataset.folder / REGIONS / OF_TRIPLET, content.getvalue())


def _summary(dataset: Dataset) -> str:
    array: Any = open_regions(dataset)
    (regions, *shape), skipped = map_regions(dataset).shape, array.attrs["skipped"]
    lines = [f"{regions:,} regions of {'x'.join(map(str, shape))} dimensions"]
    if lost := (triplet_regions(dataset) < 0).any(axis=1).sum():
        lines.append(f"skipped {lost:,} triplets: an unreadable image, or a box outside it")
    return "\n".join([*lines, *(f"skipped {problem}" for problem in skipped.values())])
