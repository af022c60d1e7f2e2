"""Keys with their weights, sorted and merged in memory."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numba import njit

from graphstore.building.keys import is_ascending
from graphstore.threads import CORES

_PARALLEL_FROM = 1 << 17


class Records(NamedTuple):
    """`weights` is empty in a graph without them. They add up in float64."""

    keys: np.ndarray
    weights: np.ndarray

    def part(self, start: int, stop: int | None = None) -> "Records":
        return Records(self.keys[start:stop], self.weights[start:stop])


def joined(parts: Sequence[Records]) -> Records:
    return Records(*map(np.concatenate, zip(*parts, strict=True)))


def sort_and_merge(records: Records) -> Records:
    """In place: sort by key, and make equal keys one, with the sum of their weights."""
    keys, weights = records
    if not is_ascending(keys):
        if len(weights):
            _sort_with_weights(records)
        else:
            _sort(keys, CORES)
    return records.part(0, _merge_equal(keys, weights))


def _sort_with_weights(records: Records) -> None:
    """Several times quicker than argsort: a key's top bits and its position sort as one number."""
    position_bits = len(records.keys).bit_length()
    dropped = max(0, int(records.keys.max()).bit_length() + position_bits - 64)
    order = records.keys >> np.uint64(dropped)
    order <<= np.uint64(position_bits)
    order |= np.arange(len(order), dtype=np.uint64)
    _sort(order, CORES)
    order &= np.uint64((1 << position_bits) - 1)
    _reorder(records, order.view(np.int64))
    del order
    if not is_ascending(records.keys):
        # Only the dropped bits are out of order, and the stable sort is quick on such input.
        _reorder(records, records.keys.argsort(kind="stable"))


def _reorder(records: Records, order: np.ndarray) -> None:
    for column in records:
        column[:] = column.take(order)


def _sort(keys: np.ndarray, threads: int) -> None:
    if threads == 1 or len(keys) < _PARALLEL_FROM:
        keys.sort()
        return
    cut = len(keys) * (threads // 2) // threads
    keys.partition(cut)
    with ThreadPoolExecutor(1) as helper:
        lower = helper.submit(_sort, keys[:cut], threads // 2)
        _sort(keys[cut:], threads - threads // 2)
        lower.result()


@njit(nogil=True, cache=True)
def _merge_equal(keys: np.ndarray, weights: np.ndarray) -> int:
    if not len(keys):
        return 0
    last, previous = 0, keys[0]
    for i in range(len(keys) - 1):
        key = keys[i + 1]
        new = key != previous
        last += new
        keys[np.uint64(last)] = previous = key
        if len(weights):
            weights[last] = weights[i + 1] if new else weights[last] + weights[i + 1]
    return last + 1
