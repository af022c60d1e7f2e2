"""Everything that touches DGL."""

import os
import sys
from functools import cache
from importlib import metadata, util
from types import ModuleType
from typing import Any, Protocol

import numpy as np
import torch
from torch.nn import functional

from graphstore import InputError, Sample


class Adjacency(Protocol):
    """Edges by destination, as a `Block` has them, in arrays or in tensors."""

    @property
    def indptr(self) -> Any: ...

    @property
    def indices(self) -> Any: ...


@cache
def import_dgl() -> Any:
    """The `dgl` module, importable beside a current torch."""
    if util.find_spec("dgl") is None:
        raise InputError("DGL is not installed; it has wheels for Linux, up to Python 3.12")
    os.environ.setdefault("DGLBACKEND", "pytorch")
    if metadata.version("dgl") < "2.4":
        # These releases import GraphBolt, which loads only beside the torch it was built for.
        sys.modules.setdefault("dgl.graphbolt", ModuleType("dgl.graphbolt"))
    import dgl

    return dgl


def to_dgl(sample: Sample) -> list[Any]:
    """DGL blocks, input layer first, with global ids under `dgl.NID`.

    Any edge types go under `dgl.ETYPE`, weights under "weight", and degrees under "degree". The
    first block's sources get the features.
    """
    dgl = import_dgl()
    columns = {dgl.NID: sample.nodes, "degree": sample.degrees}
    graphs = [dgl.create_block(("csc", _csc(b)), b.num_src, b.num_dst) for b in sample.blocks]
    for graph, block in zip(graphs, sample.blocks, strict=True):
        for name, column in columns.items():
            if column is not None:
                graph.srcdata[name] = torch.from_numpy(column[: block.num_src])
                graph.dstdata[name] = torch.from_numpy(column[: block.num_dst])
        if block.types is not None:
            graph.edata[dgl.ETYPE] = torch.from_numpy(block.types.astype(np.int64))
        if block.weights is not None:
            graph.edata["weight"] = torch.from_numpy(block.weights)
    for name, rows in sample.features.items() if graphs else ():
        graphs[0].srcdata[name] = torch.from_numpy(rows)
    return graphs


def sum_neighbors(block: Adjacency, messages: torch.Tensor, weights: Any = None) -> torch.Tensor:
    """(num_src, D) -> (num_dst, D), through DGL wherever it supports the device.

    Inference takes torch's sum, which is up to four times as fast on its dense blocks.
    """
    plain = weights is None and len(block.indices) and not torch.is_inference_mode_enabled()
    if plain and messages.dtype != torch.float16 and dgl_supports(messages.device.type):
        # What `dgl.ops.copy_u_sum` does, less the millisecond that making a `DGLBlock` takes.
        dgl, arrays = import_dgl(), _csc(block, messages.device)
        sizes, formats = (len(messages), len(block.indptr) - 1), ["coo", "csr", "csc"]
        index = dgl.heterograph_index.create_unitgraph_from_csr(2, *sizes, *arrays, formats, True)
        return dgl.backend.gspmm(index, "copy_lhs", "sum", messages, None)
    return sum_neighbors_in_torch(block, messages, weights)


def sum_neighbors_in_torch(
    block: Adjacency, messages: torch.Tensor, weights: Any = None
) -> torch.Tensor:
    indices, indptr = (
        torch.as_tensor(array, device=messages.device) for array in (block.indices, block.indptr)
    )
    return functional.embedding_bag(
        indices,
        messages,
        indptr,
        mode="sum",
        per_sample_weights=None if weights is None else torch.as_tensor(weights).to(messages),
        include_last_offset=True,
    )


@cache
def dgl_supports(device_type: str) -> bool:
    if "dgl" not in sys.modules and util.find_spec("dgl") is None:
        return False
    dgl = import_dgl()
    try:
        dgl.graph(([0], [0])).to(device_type)
    except dgl.DGLError:
        return False
    return True


def _csc(block: Adjacency, device: torch.device | str = "cpu") -> tuple[torch.Tensor, ...]:
    indptr, indices = (torch.as_tensor(a, device=device) for a in (block.indptr, block.indices))
    # An empty array of edge ids would mean the same, but crashes DGL's sum on large, dense blocks.
    return indptr, indices, torch.arange(len(indices), dtype=indices.dtype, device=device)
