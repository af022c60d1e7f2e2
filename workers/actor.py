"""The sampler actor, and the flat form in which its samples travel."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphstore import Block, Graph, Sample
from graphstore.graph import reopen
from workers.sampler import Request


class Packed(NamedTuple):
    """Several samples as two arrays: Ray's cost is per array more than per byte."""

    nodes: np.ndarray
    positions: np.ndarray
    # For each sample, its number of nodes and each block's (num_src, num_dst, edges).
    sizes: list[tuple[int, list[tuple[int, int, int]]]]


def pack(samples: list[Sample]) -> Packed:
    arrays = [a for s in samples for block in s.blocks for a in (block.indptr, block.indices)]
    return Packed(
        np.concatenate([sample.nodes for sample in samples]),
        np.concatenate(arrays or [np.empty(0, np.int32)], dtype=np.int32),
        [
            (len(s.nodes), [(b.num_src, b.num_dst, len(b.indices)) for b in s.blocks])
            for s in samples
        ],
    )


def unpack(packed: Packed) -> Iterator[Sample]:
    """Copies, so that a sample is writable and holds no part of Ray's object store."""
    nodes, positions = packed.nodes, packed.positions
    for num_nodes, block_sizes in packed.sizes:
        blocks = []
        for num_src, num_dst, edges in block_sizes:
            both = positions[: num_dst + 1 + edges].astype(np.int64)
            blocks.append(Block(both[: num_dst + 1], both[num_dst + 1 :], num_src))
            positions = positions[len(both) :]
        yield Sample(nodes[:num_nodes].copy(), tuple(blocks))
        nodes = nodes[num_nodes:]


class SamplerActor:
    """Holds no state but the open store, so a restart or a retry changes no sample."""

    def __init__(self, path: str, fingerprint: str, shards: list[int]) -> None:
        self._path, self._fingerprint, self._shards = path, fingerprint, shards

    @cached_property
    def _graph(self) -> Graph:
        # Opened in a call, where an error reaches the caller whole.
        return reopen(self._path, self._shards, self._fingerprint)

    def ready(self) -> None:
        self._graph.draw([], 1, 0, 0)

    def sample(self, requests: list[Request]) -> Packed:
        return pack([self._graph.sample(*request) for request in requests])

    def draw(
        self, nodes: np.ndarray, fanout: int, seed: int, hop: int
    ) -> tuple[np.ndarray, np.ndarray]:
        return self._graph.draw(nodes, fanout, seed, hop)
