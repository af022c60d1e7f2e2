"""Checking node ids."""

import numpy as np
import numpy.typing as npt

from graphstore.errors import InputError


def node_ids(ids: npt.ArrayLike, num_nodes: int) -> np.ndarray:
    """`ids` as 64-bit integers, each a node of the graph."""
    try:
        array = np.asarray(ids)
    except ValueError:
        raise InputError("node ids must be integers, not lists of uneven length") from None
    if array.size and array.dtype.kind not in "iu":
        hint = "`np.flatnonzero` lists a mask" if array.dtype == bool else "`ids` looks up names"
        raise InputError(f"node ids must be integers, not {array.dtype}; {hint}")
    wide = array.astype(np.int64, copy=False)
    # Read as unsigned, a negative id is huge, so one pass finds both faults.
    if array.size and wide.view(np.uint64).max() >= num_nodes:
        node = array.flat[wide.view(np.uint64).argmax()]
        raise InputError(f"node id {node} is out of range: the graph has {num_nodes:,} nodes")
    return wide
