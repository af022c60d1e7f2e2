"""An edge as one 64-bit key, which sorts by destination, then type, then source.

Where the three need more than 64 bits, the destination's top bits name a band of nodes, and
each band is sorted by itself.
"""

import numpy as np
from numba import njit

from graphstore.building.edges import Edges
from graphstore.errors import InputError

KEY_BITS = 64
_MOST_BAND_BITS = 12
_NO_TYPES = np.empty(0, np.uint8)


class KeyLayout:
    def __init__(self, num_nodes: int, num_types: int) -> None:
        self.num_nodes = num_nodes
        self.src_bits = max(1, (num_nodes - 1).bit_length())
        self.dst_shift = self.src_bits + max(0, num_types - 1).bit_length()
        self.dst_bits = min(self.src_bits, KEY_BITS - self.dst_shift)
        if self.src_bits - self.dst_bits > _MOST_BAND_BITS:
            raise InputError(f"{num_nodes:,} nodes with {num_types:,} edge types are too many")
        self.bands = (max(0, num_nodes - 1) >> self.dst_bits) + 1
        self.src_dtype = np.dtype(np.uint32 if self.src_bits <= 32 else np.int64)
        self.type_dtype = (
            np.dtype(np.uint8 if num_types <= 256 else np.uint16) if num_types else None
        )

    def encode(self, edges: Edges, out: np.ndarray) -> None:
        types = _NO_TYPES if edges.types is None else edges.types
        _encode(edges.src, edges.dst, types, out, self.src_bits, self.dst_shift, self.dst_bits)

    def decode(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Sources and types; the latter is empty in a graph without them."""
        src = np.empty(len(keys), self.src_dtype)
        types = np.empty(len(keys), self.type_dtype) if self.type_dtype else _NO_TYPES
        _decode(keys, src, types, self.src_bits, self.dst_shift)
        return src, types


@njit(nogil=True, cache=True)
def _encode(
    src: np.ndarray,
    dst: np.ndarray,
    types: np.ndarray,
    out: np.ndarray,
    src_bits: int,
    dst_shift: int,
    dst_bits: int,
) -> None:
    in_band = np.uint64((1 << dst_bits) - 1)
    for i in range(len(src)):
        out[i] = (np.uint64(dst[i]) & in_band) << np.uint64(dst_shift) | np.uint64(src[i])
    for i in range(len(types)):
        out[i] |= np.uint64(types[i]) << np.uint64(src_bits)


@njit(nogil=True, cache=True)
def _decode(
    keys: np.ndarray, src: np.ndarray, types: np.ndarray, src_bits: int, dst_shift: int
) -> None:
    for i in range(len(src)):
        src[i] = keys[i] & np.uint64((1 << src_bits) - 1)
    for i in range(len(types)):
        types[i] = (keys[i] & np.uint64((1 << dst_shift) - 1)) >> np.uint64(src_bits)


@njit(nogil=True, cache=True)
def first_positions(keys: np.ndarray, dst_shift: int, first: int, count: int) -> np.ndarray:
    """For `count` nodes of the band from `first` on, where their sorted keys begin."""
    start = np.searchsorted(keys, np.uint64(first) << np.uint64(dst_shift))
    ends = np.zeros(count + 1, np.int64)
    ends[0] = start
    for i in range(start, len(keys)):
        owner = np.int64(keys[i] >> np.uint64(dst_shift)) - first
        if owner >= count:
            break
        ends[np.uint64(owner + 1)] = i + 1
    for node in range(count):
        ends[node + 1] = max(ends[node + 1], ends[node])
    return ends[:count]


@njit(nogil=True, cache=True)
def is_ascending(values: np.ndarray) -> bool:
    for start in range(0, len(values), 1024):
        # In pieces that vectorise, yet give up early on shuffled input.
        piece, falls = values[start : start + 1025], 0
        for i in range(len(piece) - 1):
            falls += piece[i + 1] < piece[i]
        if falls:
            return False
    return True
