"""Samples in the flat form in which they leave the kernel, and cross the network."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from graphstore.sampling.sample import Block, Sample

# Arrays in order: each on its own, or all joined as one.
Pieces = list[np.ndarray]
_INT32 = np.dtype(np.int32)


class Packed(NamedTuple):
    """The blocks of all samples stand in one series. `types` and `weights` may be empty."""

    nodes: Pieces
    # Each block's indptr, and then its indices.
    structure: Pieces
    types: Pieces
    weights: Pieces
    # For each block, where those two begin and end once joined, and its `num_src`.
    cuts: Sequence[Sequence[int]]


def unpack(packed: Packed | tuple, hops: int) -> list[Sample]:
    nodes, structure, types, weights, cuts = packed
    if len(structure) == 1 and (joined := structure[0]).dtype == _INT32:
        blocks = [Block(joined[a:b], joined[b:c], num_src) for a, b, c, num_src in cuts]
    else:
        arrays = _split(structure, [size for a, b, c, _ in cuts for size in (b - a, c - b)])
        blocks = make_blocks(arrays, [cut[3] for cut in cuts])
    if types:
        set_column(blocks, "types", types)
    if weights:
        set_column(blocks, "weights", weights)
    if len(blocks) == hops:
        return [Sample(nodes[0], tuple(blocks))]
    layers = zip(*[iter(blocks)] * hops, strict=True)
    return list(map(Sample, _split(nodes, [cut[3] for cut in cuts[::hops]]), layers))


def make_blocks(arrays: Pieces, num_src: list[int]) -> list[Block]:
    """`arrays` are an indptr and its indices in turn, in the graph's own id type."""
    if arrays[0].dtype != _INT32:
        arrays = [array.astype(np.int32) for array in arrays]
    return list(map(Block, arrays[::2], arrays[1::2], num_src))


def set_column(blocks: list[Block], name: str, pieces: Pieces) -> None:
    parts = _split(pieces, [len(block.indices) for block in blocks])
    for block, part in zip(blocks, parts, strict=True):
        setattr(block, name, part)


def _split(pieces: Pieces, sizes: list[int]) -> list[np.ndarray]:
    if len(pieces) == len(sizes):
        return pieces
    return [pieces[0][start:stop] for start, stop in pairwise(accumulate(sizes, initial=0))]
