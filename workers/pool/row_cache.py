"""A bounded cache of the feature rows that are asked for most."""

import math
import threading
from collections.abc import Callable

import numpy as np

from graphstore.sampling.kernel import inline, kernel

_HOTTEST = 7


class RowCache:
    """A node has one slot that it may take. Hits warm a slot, and only a cold one is given up."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype, size: int) -> None:
        self._row_shape, self._dtype = shape[1:], dtype
        row_bytes = math.prod(shape[1:]) * dtype.itemsize
        slots = max(1, min(shape[0], size // (row_bytes + 9)))
        # A slot's tag is its node plus one, so that untouched memory stays free.
        tags, heat = np.zeros(slots, np.int64), np.zeros(slots, np.uint8)
        self._slots = tags, heat, np.empty((slots, row_bytes), np.uint8)
        self._lock = threading.Lock()

    def take(self, nodes: np.ndarray, fetch: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The rows of these distinct nodes. `fetch` gets those that are missing, in id order."""
        rows = np.empty((len(nodes), self._slots[2].shape[1]), np.uint8)
        with self._lock:
            missing = _look_up(*self._slots, nodes, rows)
        if len(missing):
            missing = missing[nodes[missing].argsort()]
            fetched = fetch(nodes[missing]).reshape(len(missing), -1).view(np.uint8)
            with self._lock:
                _fill_in(*self._slots, nodes, rows, missing, fetched)
        return rows.view(self._dtype).reshape(len(nodes), *self._row_shape)


@inline
def _copy(target: np.ndarray, to: int, source: np.ndarray, row: int) -> None:
    for byte in range(source.shape[1]):
        target[np.uint64(to), byte] = source[np.uint64(row), byte]


@kernel
def _look_up(
    tags: np.ndarray, heat: np.ndarray, held: np.ndarray, nodes: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    missing, count = np.empty(len(nodes), np.int64), 0
    for i in range(len(nodes)):
        slot = nodes[i] % len(tags)
        if tags[slot] == nodes[i] + 1:
            heat[slot] = min(heat[slot] + 1, _HOTTEST)
            _copy(rows, i, held, slot)
        else:
            missing[count], count = i, count + 1
    return missing[:count]


@kernel
def _fill_in(
    tags: np.ndarray,
    heat: np.ndarray,
    held: np.ndarray,
    nodes: np.ndarray,
    rows: np.ndarray,
    missing: np.ndarray,
    fetched: np.ndarray,
) -> None:
    for i in range(len(missing)):
        _copy(rows, missing[i], fetched, i)
        slot = nodes[missing[i]] % len(tags)
        if heat[slot]:
            heat[slot] -= 1
        else:
            tags[slot] = nodes[missing[i]] + 1
            _copy(held, slot, fetched, i)
