"""Building, checking, opening and sampling a store of billions of edges.

    python benchmarks/billions.py closure SCRATCH_FOLDER     # needs 20 GB of disk
    python benchmarks/billions.py power-law SCRATCH_FOLDER   # needs 17 GB

The store is built by the `pzsl` command, timed from the start of its process, and then deleted.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import DGL_EDGES, dgl_partition, measure, measure_and_delete, power_law
from scipy.sparse import csgraph, csr_array

import graphstore
from pzsl.cli import app

HOPS = 6
EDGES, NODES = 1_000_000_000, 50_000_000
OPEN = """
import graphstore, sys, time
start = time.perf_counter()
graphstore.open(sys.argv[1])
print(time.perf_counter() - start)
"""


def command(folder, *arguments):
    app(["graph", "build", *map(str, arguments), "--out", str(folder / "g")], standalone_mode=False)


def closure(scratch, folder):
    run = measure(command, folder, "wordnet", "--closure", HOPS)
    graph, base = graphstore.open(folder / "g"), graphstore.build_wordnet(scratch / "base")
    (whole,) = base.sample(np.arange(base.num_nodes), [-1]).blocks
    matrix = csr_array((np.ones(len(whole.indices)), whole.indices, whole.indptr))
    nodes = np.random.default_rng(0).choice(base.num_nodes, 500, replace=False)
    for node in nodes:
        expected = csgraph.dijkstra(matrix, indices=node, unweighted=True, limit=HOPS)
        found = np.full(base.num_nodes, np.inf)
        found[graph.neighbors(node)] = graph.neighbor_types(node)
        assert np.array_equal(found, expected), node
        assert len(graph.neighbors(node)) == np.isfinite(expected).sum(), node
    print(f"{len(nodes)} random nodes have the neighbours and distances of SciPy's search")
    return run


def shuffled_power_law(scratch, folder):
    file = scratch / "edges.npy"
    edges = np.lib.format.open_memmap(file, "w+", np.int32, (EDGES, 2))
    rng, start, watched_edges = np.random.default_rng(1), 0, []
    watched = np.zeros(NODES, bool)
    for chunk in power_law(EDGES, NODES):
        if not start:  # Nodes drawn evenly, and nodes drawn by degree, which are often hubs.
            watched[rng.integers(NODES, size=250)] = watched[chunk[1, :250]] = True
        edges[start : start + chunk.shape[1]] = chunk.T
        start += chunk.shape[1]
        watched_edges.append(chunk[:, watched[chunk[1]]])
    edges.flush()
    del edges
    dgl_rate = DGL_EDGES / measure_and_delete(dgl_partition, scratch).result
    run = measure(command, folder, file, "--num-nodes", NODES, "--memory", "4GB")
    graph, (src, dst) = graphstore.open(folder / "g"), np.concatenate(watched_edges, axis=1)
    assert graph.num_edges + graph.duplicates_merged == EDGES
    for node in np.flatnonzero(watched):
        assert np.array_equal(graph.neighbors(node), np.unique(src[dst == node])), node
    print(f"{watched.sum()} nodes have the neighbours that the input gives them")
    print(f"{EDGES / run.seconds / dgl_rate:.1f}x DGL's {dgl_rate / 1e6:.2f}M edges/s on 25M edges")
    return run


def sampling_rate(graph):
    rng = np.random.default_rng(0)
    batches = [rng.choice(graph.num_nodes, 1024, replace=False) for _ in range(201)]
    graph.sample(batches.pop(), [10, 10])
    start = time.perf_counter()
    edges = sum(graph.sample(batch, [10, 10], i).num_edges for i, batch in enumerate(batches))
    return edges / (time.perf_counter() - start)


def main():
    cases = {"closure": closure, "power-law": shuffled_power_law}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=cases)
    parser.add_argument("scratch", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
        folder = Path(scratch, "out")
        run = cases[options.case](Path(scratch), folder)
        graph = graphstore.open(folder / "g")
        opening = float(subprocess.check_output([sys.executable, "-c", OPEN, graph.path]))
        start = time.perf_counter()
        graph.verify()
        print(f"built in {run.seconds:.0f} s, {graph.num_edges / run.seconds / 1e6:.1f}M edges/s")
        print(f"private memory {run.private_bytes / 1e9:.2f} GB")
        print(f"store {run.final_disk / 1e9:.2f} GB, peak disk {run.peak_disk / 1e9:.2f} GB")
        print(f"opens in {opening:.3f} s, verifies in {time.perf_counter() - start:.0f} s")
        print(f"samples {sampling_rate(graph) / 1e6:.1f}M edges/s at 1,024 seeds and [10, 10]")


if __name__ == "__main__":
    main()
