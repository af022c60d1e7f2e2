"""Kernels that grow several samples in one call. `batches` has a row of (end, seed) for each."""

import numpy as np

from graphstore.intrinsics import borrow
from graphstore.sampling.draw import draw
from graphstore.sampling.kernel import kernel
from graphstore.sampling.plan import FLAGS, WITH_TYPES, WITH_WEIGHTS
from graphstore.sampling.relabel import begin, relabel
from graphstore.sampling.streams import hop_stream

_SHORT = 1 << 12


@kernel
def expand(
    indptr: np.ndarray,
    indices: np.ndarray,
    types: np.ndarray,
    weights: np.ndarray,
    marks: np.ndarray,
    has_options: bool | None,
    slots: np.ndarray,
    seeds: np.ndarray,
    batches: np.ndarray,
    rules: np.ndarray,
) -> tuple:
    """The fields of `Packed`. There must be at least one rule."""
    indptr, indices, types = borrow(indptr), borrow(indices), borrow(types)
    weights, marks, slots, rules = borrow(weights), borrow(marks), borrow(slots), borrow(rules)
    all_nodes, structure = _list_for(seeds), _list_for(indices)
    all_types, all_weights = _list_for(types), _list_for(weights)
    start, hops = np.uint64(0), len(rules)
    for batch in range(len(batches)):
        nodes = borrow(seeds)[start : batches[batch, 0]]
        start = batches[batch, 0]
        begin(nodes, len(indptr) - 1, slots)
        for hop in range(hops):
            stream = hop_stream(batches[batch, 1], hop)
            offsets, sources, drawn_types, drawn_weights = draw(
                indptr, indices, types, weights, marks, has_options, nodes, stream, rules[hop]
            )
            nodes = relabel(nodes, sources, slots)
            # A sample's blocks run from the last hop to the first.
            structure.insert(2 * batch * hops, sources)
            structure.insert(2 * batch * hops, offsets)
            if rules[hop, FLAGS] & WITH_TYPES:
                all_types.insert(batch * hops, drawn_types)
            if rules[hop, FLAGS] & WITH_WEIGHTS:
                all_weights.insert(batch * hops, drawn_weights)
        all_nodes.append(nodes)
    cuts, end, num_src = [], 0, 0
    for block in range(len(structure) // 2):
        num_src = num_src if block % hops else len(all_nodes[block // hops])
        middle = end + len(structure[2 * block])
        cuts.append((end, middle, middle + len(structure[2 * block + 1]), num_src))
        end, num_src = cuts[-1][2], middle - end - 1
    return _join(all_nodes), _join(structure), _join(all_types), _join(all_weights), cuts


@kernel
def _list_for(like: np.ndarray) -> list[np.ndarray]:
    """An empty list that Numba knows the type of."""
    return [np.empty(0, like.dtype) for _ in range(0)]


@kernel
def _join(arrays: list[np.ndarray]) -> list[np.ndarray]:
    """Short arrays as one, since handing an array to Python costs as much as copying 30 kB."""
    total = 0
    for array in arrays:
        total += len(array)
    if len(arrays) < 2 or total > _SHORT * len(arrays):
        return arrays
    joined, at = np.empty(total, arrays[0].dtype), 0
    for array in arrays:
        for i in range(len(array)):
            joined[np.uint64(at + i)] = array[i]
        at += len(array)
    return [joined]


@kernel
def extend(
    nodes: np.ndarray,
    batches: np.ndarray,
    offsets: np.ndarray,
    sources: np.ndarray,
    num_nodes: int,
    slots: np.ndarray,
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Add a hop that was drawn elsewhere: each sample's nodes, and its indptr and indices."""
    all_nodes, structure, start = [], [], 0
    for batch in range(len(batches)):
        end = np.int64(batches[batch, 0])
        indptr, indices = offsets[start : end + 1].copy(), sources[offsets[start] : offsets[end]]
        indptr -= offsets[start]
        begin(nodes[start:end], num_nodes, slots)
        all_nodes.append(relabel(nodes[start:end], indices, slots))
        structure.append(indptr)
        structure.append(indices)
        start = end
    return all_nodes, structure
