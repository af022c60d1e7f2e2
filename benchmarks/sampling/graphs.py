"""The graphs of the sampler benchmark, as stores for pzsl and as arrays for the peers."""

import numpy as np
from measure import power_law

import graphstore
from graphstore import Edges

POWER_LAW_EDGES, POWER_LAW_NODES, POWER_LAW_TYPES = 104_000_000, 2_400_000, 3


def prepare(scratch, name):
    """A folder with `store` and its arrays. Every edge has a type and a log-normal weight."""
    folder, rng = scratch / name, np.random.default_rng(0)
    if (folder / "halves.npy").exists():
        return folder
    if name == "WordNet":
        plain = graphstore.build_wordnet(folder / "plain", overwrite=True)
        block = _everything(plain, "types")
        chunks = [(block.indices, block.destinations(), block.types)]
        num_nodes, types = plain.num_nodes, plain.edge_types
    else:
        pairs = power_law(POWER_LAW_EDGES, POWER_LAW_NODES)
        chunks = ((src, dst, (src + dst) % POWER_LAW_TYPES) for src, dst in pairs)
        num_nodes, types = POWER_LAW_NODES, list(map(str, range(POWER_LAW_TYPES)))
    graph = graphstore.build(
        (Edges(*chunk, rng.lognormal(size=len(chunk[0]))) for chunk in chunks),
        folder / "store",
        num_nodes=num_nodes,
        edge_types=types,
        shards=2,
        overwrite=True,
    )
    block = _everything(graph, "types", "weights")
    for column in "indptr", "indices", "types", "weights":
        np.save(folder / f"{column}.npy", getattr(block, column))
    np.save(folder / "halves.npy", graph.shard_bounds)
    return folder


def _everything(graph, *columns):
    return graph.sample(np.arange(graph.num_nodes), [-1], include=columns).blocks[0]
