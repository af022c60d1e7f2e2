"""What every contender shares: the meters, and answering the driver.

This runs in the peers' own environments, so it imports nothing of pzsl.
"""

import json
import os
import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import numpy as np


def load(folder, *names):
    return [np.load(f"{folder}/{name}.npy") for name in names]


def random_batches(num_nodes, size, seed):
    """Distinct seeds in each batch, and about a million in all."""
    rng = np.random.default_rng(seed)
    rounds = (rng.permutation(num_nodes) for _ in range(1 + 500_000 // num_nodes))
    return np.concatenate([nodes[: num_nodes // size * size] for nodes in rounds])[
        : 1 << 20
    ].reshape(-1, size)


def rate(edge_counts, seconds, least=1):
    """Edges a second, from an iterator that samples a batch each time that it is advanced."""
    start, edges = time.perf_counter(), 0
    for done, count in enumerate(edge_counts, 1):
        edges += count
        if (elapsed := time.perf_counter() - start) > seconds and done >= least:
            break
    return edges / elapsed


def rate_of_threads(make_sampler, batches, seconds, threads):
    """Each thread has a sampler of its own, which is warmed by a small batch."""
    warm = threading.Barrier(threads, timeout=600)

    def run(index):
        sample, own = make_sampler(), cycle(batches[index::threads])
        sample(next(own)[:256])
        warm.wait()
        return rate(map(sample, own), seconds)

    if threads == 1:
        return run(0)
    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(run, range(threads)))


def latency(sample, batches, seconds):
    """The median seconds of a blocking call."""
    times, deadline = [], time.perf_counter() + seconds
    for batch in cycle(batches):
        start = time.perf_counter()
        sample(batch)
        times.append(time.perf_counter() - start)
        if start > deadline and len(times) >= 3:
            break
    return statistics.median(times)


def reply_channel():
    """Libraries print to stdout, so replies take it over and the rest goes to stderr."""
    channel = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    return channel


def serve(channel, greeting, answer):
    print(json.dumps(greeting), file=channel)
    for line in sys.stdin:
        print(json.dumps(answer(**json.loads(line))), file=channel)
