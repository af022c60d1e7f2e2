"""Sending each node to the actor that owns it, and putting the answers back in order."""

import numpy as np

from graphstore.intrinsics import LINE, copy_line
from graphstore.sampling.kernel import kernel
from graphstore.sampling.spans import first_above


@kernel
def route(
    nodes: np.ndarray, table: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(the nodes by owner, each node's place among those, each owner's table of batches).

    Owner `i` has the ids from `bounds[i]` to `bounds[i + 1]`.
    """
    owners, places = len(bounds) - 1, np.empty(len(nodes), np.uint32)
    tables, counts = np.empty((owners, len(table), 2), np.uint64), np.zeros(owners, np.int64)
    start = 0
    for batch in range(len(table)):
        end = np.int64(table[batch, 0])
        for i in range(start, end):
            places[np.uint64(i)] = owner = first_above(bounds, 1, owners, nodes[np.uint64(i)]) - 1
            counts[np.uint64(owner)] += 1
        for owner in range(owners):
            tables[owner, batch, 0], tables[owner, batch, 1] = counts[owner], table[batch, 1]
        start = end
    routed, cursors = np.empty(len(nodes), np.int64), np.cumsum(counts) - counts
    for i in range(len(nodes)):
        place = cursors[places[i]]
        cursors[places[i]], places[i], routed[np.uint64(place)] = place + 1, place, nodes[i]
    return routed, places, tables


@kernel
def regroup(
    places: np.ndarray, tables: np.ndarray, given: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Undo `route` for the answers of the owners that had nodes: (offsets, values).

    `given` are their offsets one after another, and `values` likewise.
    """
    starts, place, read = np.zeros(len(places) + 1, np.int64), 0, 0
    for owner in range(len(tables)):
        size, before = np.int64(tables[owner, -1, 0]), starts[place]
        for i in range(1, size + 1):
            starts[np.uint64(place + i)] = before + given[np.uint64(read + i)]
        place, read = place + size, read + size + (size > 0)
    total = len(values)
    offsets, out = np.empty(len(places) + 1, given.dtype), np.empty(total + LINE, values.dtype)
    offsets[0] = at = 0
    for i in range(len(places)):
        start = starts[places[i]]
        count = starts[np.uint64(places[i] + 1)] - start
        if start + count + LINE <= len(values):
            # Whole lines: what runs over is overwritten by the next.
            for j in range(0, max(count, 1), LINE):
                copy_line(out, at + j, values, start + j)
        else:
            for j in range(count):
                out[at + j] = values[start + j]
        at += count
        offsets[i + 1] = at
    return offsets, out[:total]
