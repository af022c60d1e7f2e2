"""Sampled edges a second: `Graph.sample` against DGL's NeighborSampler, side by side.

    python benchmarks/sampler.py STORE

Both get the same graph, seeds, fan-outs and threads, and both return relabelled blocks. DGL is
timed with 32- and 64-bit ids, and the faster counts. Run it on an idle machine.
"""

import argparse
import itertools
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

import graphstore
from workers.dgl_blocks import import_dgl

dgl = import_dgl()
ROUNDS = 5
SECONDS = 0.4


def rate(sample, batches):
    """`sample(batch, number)` returns the number of edges that it drew."""
    start, edges = time.perf_counter(), 0
    for number, batch in enumerate(itertools.cycle(batches)):
        edges += sample(batch, number)
        if (elapsed := time.perf_counter() - start) > SECONDS:
            return edges / elapsed
    raise ValueError("no batches")


def our_rate(graph, batches, fanouts, threads):
    def one_thread(index):
        return rate(lambda b, i: graph.sample(b, fanouts, i).num_edges, batches[index::threads])

    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(one_thread, range(threads)))


def dgl_rate(graph, batches, fanouts, threads):
    torch.set_num_threads(threads)
    dgl.utils.set_num_threads(threads)
    sampler = dgl.dataloading.NeighborSampler(fanouts[::-1])
    return rate(
        lambda batch, _: sum(block.num_edges() for block in sampler.sample(graph, batch)[2]),
        [torch.from_numpy(batch).to(graph.idtype) for batch in batches],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    graph = graphstore.open(parser.parse_args().store)
    whole = graph.sample(np.arange(graph.num_nodes), [-1]).blocks[0]
    theirs = dgl.graph((whole.indices, whole.destinations()), num_nodes=graph.num_nodes)
    peers = [theirs.int().formats("csc"), theirs.long().formats("csc")]
    rng = np.random.default_rng(0)
    print("| threads | seeds | fan-outs | pzsl, M edges/s | DGL, M edges/s | ratio |")
    print("|---" * 6 + "|")
    for threads, size, fanouts in itertools.product([1, 2], [32, 1024], [[10, 10], [15, 10, 5]]):
        batches = [rng.choice(graph.num_nodes, size, replace=False) for _ in range(200)]
        case = batches, fanouts, threads
        rounds = [
            [our_rate(graph, *case), *(dgl_rate(peer, *case) for peer in peers)]
            for _ in range(ROUNDS)
        ]
        ours, *others = (statistics.median(rates) / 1e6 for rates in zip(*rounds, strict=True))
        cells = f"{ours:.1f} | {max(others):.1f} | {ours / max(others):.1f}x"
        print(f"| {threads} | {size:,} | {fanouts} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
