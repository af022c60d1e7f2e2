"""Turning global ids into positions in a sample's node list."""

from typing import Any

import numpy as np

from graphstore.intrinsics import multiply_high, prefetch, select
from graphstore.sampling.kernel import BadSeedsError, inline, kernel
from graphstore.sampling.rows import use_huge_pages

_AHEAD = 96
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_ONE = np.uint64(1)
# For a small sample, a table is faster than slots that are too many for a processor's cache.
_CACHED_SLOTS, _SMALL_SAMPLE = 1 << 19, 1 << 13
_ENTRIES_AN_ID = 6
# The last two slots: where the sample in hand began to count, and how far it has come.
_BASE, _TOP = -2, -1


def new_slots(num_nodes: int) -> np.ndarray:
    """Scratch with a number for each node. With no nodes, a table the size of the sample serves."""
    return np.zeros(num_nodes + 2, np.uint32)


@kernel
def begin(nodes: np.ndarray, num_nodes: int, slots: np.ndarray) -> None:
    """Start a sample with these nodes, which must be distinct and valid."""
    faulty = False
    for i in range(len(nodes)):
        faulty |= np.uint64(nodes[i]) >= np.uint64(num_nodes)
    if faulty:
        raise BadSeedsError
    if len(slots) == 2:
        return
    # Each sample counts on from the last, so that slots are hardly ever cleared.
    if slots[_TOP] >= 1 << 31:
        slots[:] = 0
    slots[_BASE] = slots[_TOP] + 1
    _enter(nodes, slots)


@inline
def _enter(nodes: np.ndarray, slots: np.ndarray) -> None:
    """Give slots to those of the sample's nodes that have none yet."""
    base, repeated = np.int64(slots[_BASE]), False
    for i in range(slots[_TOP] + 1 - base, len(nodes)):
        prefetch(slots, nodes[np.uint64(min(i + _AHEAD, len(nodes) - 1))])
        repeated |= slots[np.uint64(nodes[np.uint64(i)])] >= base
        slots[np.uint64(nodes[np.uint64(i)])] = base + i
    slots[_TOP] = base + len(nodes) - 1
    if repeated:
        raise BadSeedsError


@kernel
def relabel(nodes: np.ndarray, sources: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Replace `sources` by positions, and return the sample's `nodes` with the new ids appended."""
    most = len(nodes) + len(sources)
    if len(slots) == 2 or (len(slots) > _CACHED_SLOTS and most < _SMALL_SAMPLE):
        found = np.empty(most + 1, np.int64)
        table = np.empty(_ENTRIES_AN_ID * (most + 1), np.uint32)
        use_huge_pages(table)
        table[:] = 0
        use_huge_pages(found)
        if _number_by_hash(nodes.copy(), table, found, 0) < len(nodes):
            raise BadSeedsError
        return found[: _number_by_hash(sources, table, found, len(nodes))]
    found = np.empty(min(most, len(slots)) + 1, np.int64)
    use_huge_pages(found)
    for i in range(len(nodes)):
        found[i] = nodes[i]
    _enter(nodes, slots)
    return found[: _number_directly(sources, slots, found, len(nodes))]


@inline
def _number_directly(ids: np.ndarray, slots: np.ndarray, found: np.ndarray, count: int) -> int:
    base = slots[_BASE]
    top = np.uint64(base) + np.uint64(count)
    for early in range(min(_AHEAD, len(ids))):
        prefetch(slots, ids[early])
    fours = max(0, len(ids) - _AHEAD) >> 2
    for four in range(fours):
        i = np.uint64(4 * four)
        for j in range(4):
            prefetch(slots, ids[i + np.uint64(j + _AHEAD)])
        # Four at a time: a write to `found` holds up every read after it until its place is known.
        a, second = _number(ids, i, slots, base, top)
        b, third = _number(ids, i + np.uint64(1), slots, base, second)
        c, fourth = _number(ids, i + np.uint64(2), slots, base, third)
        d, after = _number(ids, i + np.uint64(3), slots, base, fourth)
        found[top - base], found[second - base] = a, b
        found[third - base], found[fourth - base], top = c, d, after
    for rest in range(4 * fours, len(ids)):
        found[top - base], top = _number(ids, np.uint64(rest), slots, base, top)
    slots[_TOP] = top - _ONE
    return np.int64(top - base)


@inline
def _number(ids: np.ndarray, i: Any, slots: np.ndarray, base: Any, top: Any) -> tuple[Any, Any]:
    """Replace `ids[i]` by its position. A new node takes `top`. Returns it, and the next `top`."""
    node = np.uint64(ids[i])
    new = slots[node] < base
    held = select(new, np.uint32(top), slots[node])
    slots[node], ids[i] = held, np.uint32(held - base)
    return node, top + np.uint64(new)


@inline
def _number_by_hash(ids: np.ndarray, table: np.ndarray, found: np.ndarray, count: int) -> int:
    """An entry is a position plus one. Only a collision takes a branch."""
    size = np.uint64(len(table))
    for i in range(len(ids)):
        if size > _CACHED_SLOTS >> 3:
            coming = np.uint64(ids[np.uint64(min(i + _AHEAD // 4, len(ids) - 1))])
            prefetch(table, multiply_high(coming * _SPREAD, size))
        node, fresh = np.int64(ids[i]), np.uint64(count + 1)
        found[np.uint64(count)] = node
        slot = multiply_high(np.uint64(node) * _SPREAD, size)
        entry = select(table[slot] == 0, fresh, np.uint64(table[slot]))
        while found[entry - _ONE] != node:
            slot = slot + _ONE if slot + _ONE < size else np.uint64(0)
            entry = select(table[slot] == 0, fresh, np.uint64(table[slot]))
        table[slot], ids[i] = entry, entry - _ONE
        count += entry == fresh
    return count
