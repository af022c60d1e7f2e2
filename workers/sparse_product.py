"""A float32 matrix product that skips the zeros of its left factor, as after a ReLU."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from graphstore.intrinsics import intrinsic
from graphstore.sampling.kernel import inline, kernel

# A tile of the right factor stays in the first-level cache, and a row of it in eight registers.
_TILE = 64
_ROWS_AT_ONCE = 256


@intrinsic
def _add_rows(_: Any, total: Any, at: Any, tile: Any, scales: Any, start: Any) -> Any:
    """`total[at:][:64] += scales[start:][:64] @ tile.reshape(64, 64)`, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row, word = ir.VectorType(ir.FloatType(), _TILE), ir.IntType(64)
        totals, tiles, factors = (
            context.make_array(signature.args[i])(context, builder, arguments[i]).data
            for i in (0, 2, 3)
        )
        target = builder.bitcast(builder.gep(totals, [arguments[1]]), row.as_pointer())
        factors = builder.gep(factors, [arguments[4]])
        all_factors = builder.load(builder.bitcast(factors, row.as_pointer()), align=4)
        nonzero = builder.bitcast(builder.fcmp_unordered("!=", all_factors, row(None)), word)
        left = cgutils.alloca_once_value(builder, nonzero)
        running = cgutils.alloca_once_value(builder, builder.load(target, align=4))
        test, body, end = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        bits = builder.load(left)
        builder.cbranch(builder.icmp_unsigned("!=", bits, word(0)), body, end)
        builder.position_at_end(body)
        index = builder.cttz(bits, ir.IntType(1)(1))
        factor = builder.load(builder.gep(factors, [index]))
        spread = builder.insert_element(row(None), factor, word(0))
        spread = builder.shuffle_vector(spread, spread, ir.VectorType(ir.IntType(32), _TILE)(None))
        rows = builder.bitcast(tiles, row.as_pointer())
        values = builder.load(builder.gep(rows, [index]), align=4)
        product = builder.fmul(spread, values, flags=["contract"])
        builder.store(builder.fadd(builder.load(running), product, flags=["contract"]), running)
        builder.store(builder.and_(bits, builder.sub(bits, word(1))), left)
        builder.branch(test)
        builder.position_at_end(end)
        builder.store(builder.load(running), target, align=4)
        return context.get_dummy_value()

    return types.void(total, types.int64, tile, scales, types.int64), generate


@inline
def _pack(target: np.ndarray, matrix: np.ndarray, top: int, rows: int, left: int) -> None:
    """64 columns of some rows, end to end. Zeros stand for what lies beyond the matrix."""
    rows_there, width = min(rows, len(matrix) - top), min(_TILE, matrix.shape[1] - left)
    if rows_there < rows or width < _TILE:
        for i in range(rows * _TILE):
            target[i] = 0
    if matrix.strides[1] == 4:
        for i in range(rows_there):
            for j in range(width):
                target[np.uint64(i * _TILE + j)] = matrix[np.uint64(top + i), np.uint64(left + j)]
        return
    # Transposed: eight columns at a time, which reads and writes few enough lines to keep them.
    for first in range(0, width - 7, 8):
        for i in range(rows_there):
            for j in range(first, first + 8):
                target[np.uint64(i * _TILE + j)] = matrix[np.uint64(top + i), np.uint64(left + j)]
    for j in range(width & -8, width):
        for i in range(rows_there):
            target[np.uint64(i * _TILE + j)] = matrix[np.uint64(top + i), np.uint64(left + j)]


@kernel
def sparse_product(sparse: np.ndarray, dense: np.ndarray) -> np.ndarray:
    """`sparse @ dense`. Either may be transposed."""
    width = -dense.shape[1] // _TILE * -_TILE
    total = np.zeros(len(sparse) * width, np.float32)
    space = np.empty((_TILE + _ROWS_AT_ONCE) * _TILE + 16, np.float32)
    space = space[-space.ctypes.data % 64 // 4 :]  # From the start of a cache line.
    tile, scales = space[: _TILE * _TILE], space[_TILE * _TILE :]
    for top in range(0, len(sparse), _ROWS_AT_ONCE):
        rows = min(_ROWS_AT_ONCE, len(sparse) - top)
        for depth in range(0, len(dense), _TILE):
            _pack(scales, sparse, top, rows, depth)
            for left in range(0, width, _TILE):
                _pack(tile, dense, depth, _TILE, left)
                for i in range(rows):
                    _add_rows(total, (top + i) * width + left, tile, scales, i * _TILE)
    return total.reshape(len(sparse), width)[:, : dense.shape[1]]
