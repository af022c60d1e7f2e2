"""Graphs in sharded Zarr v3 stores, and reproducible neighbour sampling from them."""

from graphstore.builder import build
from graphstore.errors import InputError, StoreError
from graphstore.graph import Graph, open
from graphstore.sampling.sample import Block, Sample, derive_seed

__all__ = ["Block", "Graph", "InputError", "Sample", "StoreError", "build", "derive_seed", "open"]
