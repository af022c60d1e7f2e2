"""A place in a store: a local path, or an fsspec URL."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from graphstore.errors import StoreError

Place = str | os.PathLike[str]


@dataclass(frozen=True)
class Location:
    url: str

    @classmethod
    def of(cls, place: Place) -> Self:
        text = os.fspath(place).removeprefix("file://")
        return cls(text.rstrip("/") if "://" in text else str(Path(text).absolute()))

    def __str__(self) -> str:
        return self.url

    def __truediv__(self, name: str) -> Self:
        return type(self)(f"{self.url}/{name}")

    @property
    def local(self) -> Path | None:
        return None if "://" in self.url else Path(self.url)

    @property
    def filesystem(self) -> Any:
        import fsspec

        try:
            return fsspec.url_to_fs(self.url, use_listings_cache=False)[0]
        except (ImportError, ValueError) as error:
            raise StoreError(f"{self}: {error}") from None

    def read(self) -> bytes:
        if self.local:
            try:
                return self.local.read_bytes()
            except OSError as error:
                raise StoreError(f"{self}: {error.strerror}") from None
        return self.call("cat_file")

    def children(self) -> list[str]:
        if self.local:
            return [path.name for path in self.local.glob("*")]
        return [path.rstrip("/").rpartition("/")[2] for path in self.call("ls", detail=False)]

    def files(self) -> list["Location"]:
        """All below this place. Delete them one by one: a recursive delete reads * as a pattern."""
        return [Location.of(self.filesystem.unstrip_protocol(path)) for path in self.call("find")]

    def call(self, method: str, *arguments: Any, **options: Any) -> Any:
        """Call a method of the filesystem on this place."""
        function = getattr(self.filesystem, method)
        try:
            return function(self.url, *arguments, **options)
        except FileNotFoundError:
            raise StoreError(f"{self}: No such file or directory") from None
        except Exception as error:  # Each backend has errors of its own.
            raise StoreError(f"{self}: {error or type(error).__name__}") from error
