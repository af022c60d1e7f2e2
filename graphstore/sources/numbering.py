"""From the ids in users' files to the ids of a store."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphstore.sources.name_table import NameTable
from graphstore.tables.table import Column

_NAMES_AT_ONCE = 1 << 18


class GivenIds:
    """Ids from 0 to `count - 1`, kept as they are."""

    nbytes = 0

    def __init__(self, count: int) -> None:
        self.count = count

    def read(self, column: Column) -> np.ndarray:
        return column.ids(self.count)

    def met(self) -> pa.Array:
        return pa.array([], pa.large_string())

    def meet(self, names: pa.Array) -> None:
        pass

    def settle(self) -> None:
        return None

    def final(self, numbers: np.ndarray) -> np.ndarray:
        return numbers


class SortedNames:
    """Ids in the order of the names, which no order of files or rows can change.

    `read` gives provisional numbers; once `settle` has seen every name, `final` maps them.
    """

    def __init__(self) -> None:
        self._table = NameTable()
        self._ids: np.ndarray | None = None

    @property
    def count(self) -> int:
        return self._table.count

    @property
    def nbytes(self) -> int:
        return self._table.nbytes + (0 if self._ids is None else self._ids.nbytes)

    def read(self, column: Column) -> np.ndarray:
        if self._ids is None:
            numbers = self._table.add(column.names())
        else:
            numbers = self._table.find(column.names())
            column.refuse(numbers == self.count, "is new: the file changed during the build")
        return numbers.astype(np.uint32) if self.count <= 1 << 32 else numbers

    def met(self) -> pa.Array:
        """The names read so far, which another numbering can `meet` without their files."""
        return self._table.names()

    def meet(self, names: pa.Array) -> None:
        for start in range(0, len(names), _NAMES_AT_ONCE):
            self._table.add(names.slice(start, _NAMES_AT_ONCE))

    def settle(self) -> pa.Array | None:
        """The names in id order, or None if they are just 0, 1, 2... Numbers sort by value."""
        names = self._table.names()
        values = _as_numbers(names)
        order = pc.sort_indices(names if values is None else values).to_numpy()
        self._ids = np.empty(len(order), np.uint32 if len(order) <= 1 << 32 else np.int64)
        self._ids[order] = np.arange(len(order), dtype=self._ids.dtype)
        if values is not None and pc.max(values).as_py() == len(values) - 1:
            return None
        return names.take(order)

    def final(self, numbers: np.ndarray) -> np.ndarray:
        assert self._ids is not None
        return self._ids.take(numbers)


Nodes = SortedNames | GivenIds


def _as_numbers(names: pa.Array) -> pa.Array | None:
    """The names as integers, if each is the one way to write one: not 007, not +7."""
    if not pc.all(pc.ascii_is_decimal(names)).as_py():
        return None
    try:
        values = names.cast(pa.uint64())
    except pa.ArrowInvalid:
        return None
    return values if pc.all(pc.equal(values.cast(names.type), names)).as_py() else None
