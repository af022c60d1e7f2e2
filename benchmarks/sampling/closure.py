"""Sampling and layer-wise inference on WordNet's 6-hop closure."""

import os
import time

import numpy as np
from measure import measure
from peers.serving import random_batches

import graphstore
import workers

BATCHES, SIZE, WIDTH = 200, 1024, 64
BY_DISTANCE = {1: 3, 2: 3, 3: 1, 4: 1, 5: 1, 6: 1}


def run(scratch):
    store = scratch / "closure"
    if not store.exists():
        graphstore.build_wordnet(store, closure=6)
    rows = {}
    for name, fanout in ("uniform", 10), ("a fan-out for each distance", BY_DISTANCE):
        _evict(store)
        rows[name] = measure(_cold_then_warm, store, [fanout] * 2).result
    inference = measure(_infer, store)
    return rows, inference.result, inference.private_bytes


def _evict(folder):
    for file in filter(os.path.isfile, folder.rglob("*")):
        with file.open("rb") as stream:
            os.fdatasync(stream)
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _cold_then_warm(store, fanouts):
    """Edges a second over the first batches, and over as many once the store has been read."""
    graph, rates = graphstore.open(store), []
    graph.sample([], fanouts)
    for seed in range(3):
        batches, start = random_batches(graph.num_nodes, SIZE, seed)[:BATCHES], time.perf_counter()
        numbered = enumerate(batches, seed * BATCHES)
        edges = sum(graph.sample(batch, fanouts, i).num_edges for i, batch in numbered)
        rates.append(edges / (time.perf_counter() - start))
    return rates[0], rates[-1]


def _infer(store):
    """Seconds for one PinSage layer over every edge."""
    import torch

    graph, gcn = graphstore.open(store), workers.PinSage(WIDTH, WIDTH, 1)
    inputs = np.random.default_rng(0).standard_normal((graph.num_nodes, WIDTH), np.float32)
    start = time.perf_counter()
    found = gcn.infer(graph, inputs)
    seconds = time.perf_counter() - start
    sample = graph.sample(np.arange(0, graph.num_nodes, 2000), [-1])
    expected = gcn(sample.blocks, torch.from_numpy(inputs[sample.nodes])).detach()
    np.testing.assert_allclose(found[sample.seeds], expected, atol=1e-3)
    return seconds
