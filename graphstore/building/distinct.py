"""Estimating how many distinct keys have passed, from their smallest hashes."""

import numpy as np
from numba import njit

from graphstore.intrinsics import mix

# The estimate is good to about 1 / sqrt(_KEPT).
_KEPT = 4096
_RANGE = 2.0**64


class DistinctCount:
    def __init__(self) -> None:
        self._smallest = np.empty(0, np.uint64)

    def add(self, keys: np.ndarray) -> None:
        for start in range(0, len(keys), 1 << 20):
            full = len(self._smallest) == _KEPT
            bound = self._smallest[-1] if full else np.uint64(np.iinfo(np.uint64).max)
            hashes = _hashes_below(keys[start : start + (1 << 20)], bound)
            self._smallest = np.union1d(self._smallest, hashes)[:_KEPT]

    def estimate(self) -> float:
        if len(self._smallest) < _KEPT:
            return len(self._smallest)
        return (_KEPT - 1) * _RANGE / float(self._smallest[-1])


@njit(nogil=True, cache=True)
def _hashes_below(keys: np.ndarray, bound: np.uint64) -> np.ndarray:
    hashes, count = np.empty(len(keys), np.uint64), 0
    for key in keys:
        value = mix(key)
        if value <= bound:
            hashes[count] = value
            count += 1
    return hashes[:count]
