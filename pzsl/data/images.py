"""Finding the file of each annotated image."""

from pathlib import Path

from graphstore import InputError

_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff"}


class ImageFolder:
    """An image is named by its path in the folder, its file name, or that without the suffix."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder")
        self.folder = folder
        self._files: dict[str, list[Path]] = {}
        for file in sorted(folder.rglob("*")):
            if file.suffix.lower() in _SUFFIXES:
                for key in {file.relative_to(folder).as_posix(), file.name, file.stem}:
                    self._files.setdefault(key, []).append(file)

    def __contains__(self, image: str) -> bool:
        return image in self._files

    def __getitem__(self, image: str) -> Path:
        first, *others = self._files[image]
        if self.folder / image in self._files[image]:
            return self.folder / image
        if others:
            raise InputError(f"{self.folder}: image {image} could be {first} or {others[0]}")
        return first
