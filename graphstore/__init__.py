"""Graphs in sharded Zarr v3 stores, and reproducible neighbour sampling from them."""

from graphstore.errors import InputError, StoreError
from graphstore.graph import Graph, open
from graphstore.lazy import lazy_exports
from graphstore.sampling.sample import Block, Sample, derive_seed

__all__ = ["Block", "Graph", "InputError", "Sample", "StoreError", "derive_seed", "open"]

# Building needs Numba and Arrow, which a reader should not wait for.
__getattr__ = lazy_exports(
    __name__,
    {
        "Edges": "building.edges",
        "Parts": "building.parts",
        "build": "building.builder",
        "build_wordnet": "sources.wordnet",
        "from_dgl": "sources.frameworks",
        "from_files": "sources.file_build",
        "from_pyg": "sources.frameworks",
    },
)
