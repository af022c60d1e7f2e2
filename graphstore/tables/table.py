"""What every reader offers, and columns turned into names, ids and numbers."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphstore.arrow import string_buffers
from graphstore.errors import InputError
from graphstore.progress import note

NUMBER = r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?"


def plain(word: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", word.lower())


def is_number(cell: str) -> bool:
    return re.fullmatch(NUMBER, cell) is not None


class Column(NamedTuple):
    """A batch of one column. `place(row)` says where a row is in its file."""

    values: pa.Array
    title: str
    place: Callable[[int], str]

    def refuse(self, wrong: np.ndarray | pa.Array, cause: str) -> None:
        rows = np.flatnonzero(np.asarray(wrong))
        if len(rows):
            value = self.values[int(rows[0])].as_py()
            shown = "is empty" if value in (None, "") else f"{value!r:.60} {cause}"
            raise InputError(f"{self.place(int(rows[0]))}: {self.title} {shown}")

    def names(self) -> pa.Array:
        self._check_not_null()
        values = self._whole_numbers() if pa.types.is_floating(self.values.type) else self.values
        names = self._cast(values, pa.large_string())
        self.refuse(pc.equal(pc.binary_length(names), 0), "")
        offsets, data = string_buffers(names)
        if data[offsets[0] : offsets[-1]].min(initial=255) <= ord("\r"):
            broken = pc.match_substring_regex(names, "[\r\n]")
            self.refuse(broken, "runs over several lines; is a quote left open?")
        return names

    def texts(self) -> pa.Array:
        return self._cast(self.values, pa.large_string()).fill_null("")

    def ids(self, count: int) -> np.ndarray:
        self._check_not_null()
        values = self.values
        if pa.types.is_floating(values.type):
            values = self._whole_numbers()
        elif not pa.types.is_integer(values.type):
            names = self.names()
            digits = pc.and_(pc.ascii_is_decimal(names), pc.less(pc.binary_length(names), 19))
            self.refuse(pc.invert(digits), f"is not an id from 0 to {count - 1:,}")
            values = names.cast(pa.int64())
        ids = values.to_numpy()
        if len(ids) and not 0 <= ids.min() <= ids.max() < count:
            self.refuse((ids < 0) | (ids >= count), f"is not an id from 0 to {count - 1:,}")
        return ids

    def numbers(self) -> np.ndarray:
        self._check_not_null()
        if pa.types.is_large_string(self.values.type) or pa.types.is_string(self.values.type):
            try:
                self.values.cast(pa.float64())
            except pa.ArrowInvalid:
                valid = pc.match_substring_regex(self.values, f"^{NUMBER}$")
                self.refuse(pc.invert(valid), "is not a number such as 2 or 0.5")
        numbers = self._cast(self.values, pa.float64()).to_numpy()
        self.refuse(~(abs(numbers) <= np.finfo(np.float32).max), "is not a finite float32 number")
        return numbers

    def _check_not_null(self) -> None:
        if self.values.null_count:
            self.refuse(self.values.is_null(), "")

    def _whole_numbers(self) -> pa.Array:
        """Ids that passed through a float column, as long as no digit can have been lost."""
        numbers = self.values.to_numpy()
        exact = 2.0 ** (np.finfo(numbers.dtype).nmant + 1)
        self.refuse((numbers != np.round(numbers)) | ~(abs(numbers) < exact), "is not an exact id")
        return pa.array(numbers.astype(np.int64))

    def _cast(self, values: pa.Array, kind: pa.DataType) -> pa.Array:
        try:
            return values.cast(kind, safe=kind != pa.float64())
        except pa.ArrowException:
            raise InputError(f"{self.place(0)}: {self.title} is of type {values.type}") from None


class Table(ABC):
    """`sample` holds the first rows as text. `rows` is None until they have been counted."""

    header: list[str] | None = None
    rows: int | None = None

    def __init__(self, path: Path) -> None:
        self.path, self.width = path, 0
        self.sample: list[list[str]] = []
        # The lines that were no rows, by kind, so that none goes unmentioned.
        self.skipped = Counter[str]()

    def batches(self, columns: Sequence[int]) -> Iterator[list[Column]]:
        rows = 0
        for arrays, place in self._read(columns):
            rows += len(arrays[0])
            yield [Column(a, self.title(c), place) for a, c in zip(arrays, columns, strict=True)]
        if self.rows not in (None, rows):
            raise InputError(f"{self.path}: changed during the build")
        self.rows = rows

    def title(self, column: int) -> str:
        named = self.header and self.header[column]
        return (
            f"column {self.header[column]!r}" if self.header and named else f"column {column + 1}"
        )

    @property
    def layout(self) -> str:
        """What had to be worked out about the file."""
        return ""

    def report(self, details: Iterable[str]) -> None:
        skipped = (
            f"{count:,} {kind} line(s) skipped" for kind, count in self.skipped.items() if count
        )
        note(f"{self.path}: {self.rows:,} rows{self.layout}; {', '.join([*details, *skipped])}")

    @abstractmethod
    def _read(
        self, columns: Sequence[int]
    ) -> Iterator[tuple[Sequence[pa.Array], Callable[[int], str]]]: ...

    def _rows_from(self, first: int, unit: str = "row") -> Callable[[int], str]:
        return lambda row: f"{self.path}, {unit} {first + row + 1}"
