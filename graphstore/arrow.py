"""Arrow's strings as NumPy arrays, and back, without copies."""

import numpy as np
import pyarrow as pa


def string_buffers(strings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """(offsets, bytes), both read-only: string `i` is `bytes[offsets[i]:offsets[i + 1]]`."""
    strings = strings.cast(pa.large_string())
    _, offsets, data = strings.buffers()
    arrays = (
        np.frombuffer(offsets, np.int64, len(strings) + 1, 8 * strings.offset),
        np.frombuffer(data or b"", np.uint8),
    )
    for array in arrays:
        array.flags.writeable = False
    return arrays


def strings_from(offsets: np.ndarray, data: np.ndarray) -> pa.Array:
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, (offsets, data)))
