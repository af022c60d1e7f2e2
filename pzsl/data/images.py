"""Finding and opening the file of each annotated image."""

import errno
import os
import struct
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from graphstore import InputError

SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".bmp", ".gif", ".tif", ".tiff"}
_TURNS: dict[object, str] = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}


class UnreadableImageError(InputError):
    """The file's content is at fault."""


def image_key(name: str) -> str:
    """The same for a name as Windows writes it, and as macOS, which takes accents apart."""
    return unicodedata.normalize("NFC", name.replace("\\", "/")).removeprefix("./")


class ImageFolder:
    """An image is named by its path in the folder, its file name, or that without the suffix."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder")
        self.folder = folder
        self._files: dict[str, list[Path]] = {}
        for file in sorted(_files_under(folder)):
            if file.suffix.lower() in SUFFIXES:
                for key in {file.relative_to(folder).as_posix(), file.name, file.stem}:
                    self._files.setdefault(image_key(key), []).append(file)

    def __contains__(self, image: str) -> bool:
        return image_key(image) in self._files

    def __getitem__(self, image: str) -> Path:
        first, *others = self._files[image_key(image)]
        if self.folder / image in (first, *others):
            return self.folder / image
        if others:
            raise InputError(f"{self.folder}: image {image} could be {first} or {others[0]}")
        return first


def _files_under(folder: Path) -> Iterator[Path]:
    """Through links too, each real folder once."""
    visited = set()
    for parent, children, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in visited:
            children.clear()
        else:
            visited.add(real)
            children.sort()
            yield from (Path(parent, name) for name in names)


def read_image(file: Path) -> Image.Image:
    with _opened(file) as opened:
        return as_shown(opened)


def as_shown(image: Image.Image) -> Image.Image:
    """RGB, turned as a viewer would show it, on white where it is transparent."""
    image.load()  # A TIFF turns itself here, and drops its tag.
    # Not by `exif_transpose`, which writes the other tags back and fails on odd ones.
    if turn := _TURNS.get(image.getexif().get(ExifTags.Base.Orientation)):
        image = image.transpose(Image.Transpose[turn])
    if image.mode.startswith("I;16"):  # Pillow would clip these, not scale them.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def image_size(file: Path) -> tuple[int, int]:
    """The width and height of `read_image`, from the header."""
    with _opened(file) as image:
        is_turned = image.format == "TIFF"  # Pillow has seen to that.
        on_its_side = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (image.height, image.width) if on_its_side and not is_turned else image.size


def is_image(file: Path) -> bool:
    try:
        image_size(file)
    except UnreadableImageError:
        return False
    return True


@contextmanager
def _opened(file: Path) -> Iterator[Image.Image]:
    # Phones take photos of the size that Pillow warns of. It refuses twice that.
    warnings.simplefilter("ignore", Image.DecompressionBombWarning)
    try:
        with Image.open(file) as image:
            yield image
    except Image.DecompressionBombError:
        most = 2 * (Image.MAX_IMAGE_PIXELS or 0)
        raise UnreadableImageError(f"{file}: has over {most:,} pixels") from None
    except (OSError, ValueError, SyntaxError, TypeError, struct.error) as error:
        # A file that the system will not give is not corrupt, and must not be skipped as such.
        if getattr(error, "errno", None) not in (None, errno.EINVAL):
            raise InputError(f"{file}: {getattr(error, 'strerror', error)}") from None
        cause = "no known format" if isinstance(error, Image.UnidentifiedImageError) else error
        raise UnreadableImageError(f"{file}: cannot be read as an image: {cause}") from None
