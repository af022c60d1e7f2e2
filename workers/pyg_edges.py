"""Samples for PyTorch Geometric."""

from typing import Any

import numpy as np
import torch

from graphstore import Sample


def to_pyg(sample: Sample) -> list[Any]:
    """An `EdgeIndex` a layer, input first, for `conv((x, x[: edges.num_cols]), edges)`."""
    from torch_geometric import EdgeIndex

    return [
        EdgeIndex(
            torch.from_numpy(np.stack([block.indices, block.destinations()], dtype=np.int64)),
            sparse_size=(block.num_src, block.num_dst),
            sort_order="col",
        )
        for block in sample.blocks
    ]
