"""Numbering names in the order they first appear.

Arrow's dictionary encoding cannot be continued from one batch to the next, hence this table.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numba import njit

from graphstore.arrow import string_buffers, strings_from
from graphstore.intrinsics import mix, multiply_high, prefetch

# A slot holds a number plus one, under a tag from the name's hash; zero is free.
_NUMBER_BITS = 40
_NUMBER_MASK = (1 << _NUMBER_BITS) - 1
_AHEAD = 8


class NameTable:
    def __init__(self) -> None:
        self._slots = np.zeros(16, np.int64)
        self._offsets, self._bytes = np.zeros(1, np.int64), np.empty(0, np.uint8)
        self.count = 0

    @property
    def nbytes(self) -> int:
        return self._slots.nbytes + 8 * self.count + int(self._offsets[self.count])

    def names(self) -> pa.Array:
        return strings_from(self._offsets[: self.count + 1], self._bytes)

    def add(self, names: pa.Array) -> np.ndarray:
        """Each name's number, giving the next free ones to new names."""
        offsets, data = string_buffers(names)
        self._reserve(len(names), int(offsets[-1] - offsets[0]))
        return self._number(offsets, data, self._arrays)

    def find(self, names: pa.Array) -> np.ndarray:
        """Each name's number, or `count`. It writes nothing, so workers can share one table."""
        return self._number(
            *string_buffers(names), tuple(np.empty(0, a.dtype) for a in self._arrays)
        )

    def __getstate__(self) -> dict[str, object]:
        used = {"_offsets": self._offsets[: self.count + 1]}
        return vars(self) | used | {"_bytes": self._bytes[: self._offsets[self.count]]}

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self._slots, self._offsets, self._bytes

    def _number(self, offsets: np.ndarray, data: np.ndarray, growing: Any) -> np.ndarray:
        numbers, self.count = _number(offsets, data, self._arrays, growing, self.count)
        return numbers

    def _reserve(self, names: int, size: int) -> None:
        used = int(self._offsets[self.count])
        self._offsets = _with_room(self._offsets, self.count + 1, names)
        self._bytes = _with_room(self._bytes, used, size)
        if 3 * (self.count + names) > 2 * len(self._slots):
            del self._slots
            self._slots = np.zeros(3 * (self.count + names), np.int64)
            known, self.count = self.names(), 0
            for start in range(0, len(known), 1 << 16):
                # Each name is copied onto itself, and gets its old number.
                self._number(*string_buffers(known.slice(start, 1 << 16)), self._arrays)


def _with_room(array: np.ndarray, used: int, extra: int) -> np.ndarray:
    if used + extra <= len(array):
        return array
    larger = np.empty(2 * (used + extra), array.dtype)
    larger[:used] = array[:used]
    return larger


@njit(inline="always")
def _hash(data: np.ndarray, start: int, stop: int) -> np.uint64:
    value = np.uint64(0xCBF29CE484222325)
    for i in range(start, stop):
        value = (value ^ np.uint64(data[np.uint64(i)])) * np.uint64(0x100000001B3)
    return mix(value)


@njit(inline="always")
def _likely(slots: np.ndarray, slot: int, tag: int) -> int:
    """The first number under this tag, or 0."""
    while slots[slot] and slots[slot] >> _NUMBER_BITS != tag and slot + 1 < len(slots):
        slot += 1
    return max(0, (slots[slot] & _NUMBER_MASK) - 1)


@njit(nogil=True, cache=True)
def _number(
    offsets: np.ndarray, data: np.ndarray, table: Any, growing: Any, count: int
) -> tuple[np.ndarray, int]:
    """`growing` is the table again, to be written to, or empty arrays if no name may be added."""
    slots, known_offsets, known_bytes = table
    new_slots, new_offsets, new_bytes = growing
    size = len(offsets) - 1
    padded = size + 3 * _AHEAD
    homes, tags = np.zeros(padded, np.int64), np.zeros(padded, np.int64)
    likely = np.zeros(padded, np.int64)
    for i in range(size):
        value = _hash(data, offsets[i], offsets[i + 1])
        homes[i] = multiply_high(value, np.uint64(len(slots)))
        tags[i] = value & np.uint64(0x7FFFFF)
    numbers = np.empty(size, np.int64)
    for i in range(size):
        # A match is three dependent loads, so each is started a stage earlier than the next.
        prefetch(slots, homes[i + 3 * _AHEAD])
        prefetch(slots, homes[i + 3 * _AHEAD] + 2)
        likely[i + 2 * _AHEAD] = number = _likely(
            slots, homes[i + 2 * _AHEAD], tags[i + 2 * _AHEAD]
        )
        prefetch(known_offsets, number)
        prefetch(known_offsets, number + 1)
        number = likely[i + _AHEAD]
        prefetch(known_bytes, known_offsets[number])
        prefetch(known_bytes, known_offsets[min(number + 1, count)] - 1)
        start, length, slot = offsets[i], offsets[i + 1] - offsets[i], homes[i]
        while slots[slot]:
            number = (slots[slot] & _NUMBER_MASK) - 1
            if slots[slot] >> _NUMBER_BITS == tags[i]:
                at = known_offsets[number]
                same = known_offsets[number + 1] - at == length
                for j in range(length if same else 0):
                    same &= known_bytes[np.uint64(at + j)] == data[np.uint64(start + j)]
                if same:
                    break
            slot = slot + 1 if slot + 1 < len(slots) else 0
        if not slots[slot] and len(new_slots):
            at = known_offsets[count]
            for j in range(length):
                new_bytes[np.uint64(at + j)] = data[np.uint64(start + j)]
            count += 1
            new_offsets[count] = at + length
            new_slots[slot] = tags[i] << _NUMBER_BITS | count
        numbers[i] = (slots[slot] & _NUMBER_MASK) - 1 if slots[slot] else count
    return numbers, count
