"""Kernels that turn global ids into positions in a sample's node list."""

import numpy as np
from numba import njit

from graphstore.intrinsics import multiply_high, prefetch

_AHEAD = 16
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


@njit(nogil=True, cache=True)
def relabel(nodes: np.ndarray, sources: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Replace `sources` by positions, and return `nodes` with the new ids appended.

    A repeat in `nodes` takes no new position. `slots` is a zeroed int32 for each node of the
    graph, and is left so; if it is empty, a hash table the size of the sample serves.
    """
    found = np.empty(len(nodes) + len(sources) + 1, np.int64)
    if len(found) >= 1 << 31:
        raise MemoryError("a hop may hold at most 2**31 nodes and edges")
    if len(slots):
        count = _number_directly(nodes.copy(), slots, found, 0)
        count = _number_directly(sources, slots, found, count)
        for i in range(count):
            slots[np.uint64(found[i])] = 0
    else:
        table = np.zeros(2 * len(found), np.int32)
        count = _number_by_hash(nodes.copy(), table, found, 0)
        count = _number_by_hash(sources, table, found, count)
    return found[:count]


@njit(inline="always")
def _number_directly(ids: np.ndarray, slots: np.ndarray, found: np.ndarray, count: int) -> int:
    for i in range(len(ids)):
        prefetch(slots, ids[np.uint64(min(i + _AHEAD, len(ids) - 1))])
        node = ids[i]
        held = slots[np.uint64(node)]
        # Without branches: whether a node is new is a coin toss that no processor predicts.
        new = held == 0
        found[np.uint64(count)] = node
        count += new
        held += new * count
        slots[np.uint64(node)] = held
        ids[i] = held - 1
    return count


@njit(inline="always")
def _home(node: int, table: np.ndarray) -> np.int64:
    return np.int64(multiply_high(np.uint64(node) * _SPREAD, np.uint64(len(table))))


@njit(inline="always")
def _number_by_hash(ids: np.ndarray, table: np.ndarray, found: np.ndarray, count: int) -> int:
    for i in range(len(ids)):
        prefetch(table, _home(ids[min(i + _AHEAD, len(ids) - 1)], table))
        node = ids[i]
        slot = _home(node, table)
        while table[slot] and found[table[slot] - 1] != node:
            slot = slot + 1 if slot + 1 < len(table) else np.int64(0)
        if not table[slot]:
            found[count] = node
            count += 1
            table[slot] = count
        ids[i] = table[slot] - 1
    return count
