"""A string for each node, kept as Arrow keeps them: UTF-8 bytes and offsets."""

from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from graphstore.storage.metadata import Document
from graphstore.storage.reader import Group
from graphstore.storage.writer import write_array


class Strings:
    def __init__(self, group: Group, name: str) -> None:
        self._offsets = group.array(f"{name}_offsets").map()
        self._bytes = group.array(f"{name}_bytes").map().data

    def take(self, ids: np.ndarray) -> list[str]:
        spans = zip(self._offsets[ids].tolist(), self._offsets[ids + 1].tolist(), strict=True)
        return [str(self._bytes[start:stop], "utf-8", "replace") for start, stop in spans]

    def find(self, value: str) -> int:
        """The position of `value` in a sorted column, or -1."""
        wanted, count = value.encode(), len(self._offsets) - 1
        position = bisect_left(range(count), wanted, key=self._encoded)
        return position if position < count and self._encoded(position) == wanted else -1

    def _encoded(self, position: int) -> bytes:
        return bytes(self._bytes[self._offsets[position] : self._offsets[position + 1]])


def write_strings(folder: Path, name: str, values: Sequence[str]) -> Document:
    encoded = [value.encode() for value in values]
    arrays: dict[str, np.ndarray] = {
        f"{name}_offsets": np.cumsum([0, *map(len, encoded)], dtype=np.int64),
        f"{name}_bytes": np.frombuffer(b"".join(encoded), np.uint8),
    }
    return {key: write_array(folder / key, array) for key, array in arrays.items()}
