"""The partitioned pool with two actors, against DistDGL with two servers."""

import statistics
from contextlib import ExitStack
from functools import partial
from itertools import count, cycle, islice, product

from peers.serving import latency, random_batches, rate
from sampling.peer_process import ISOLATED, SCRIPTS, Peer, install

import cluster
import workers

ROUNDS, SECONDS = 3, 0.4
# DistDGL's ways, with its client's threads. On two cores a plain loop can beat its loader.
MEASURES = {
    "latency": (min, [("latency", 1), ("latency", 2)]),
    "throughput": (max, [("loop", 1), ("loop", 2), ("loader", 1)]),
}


def ours(pool, measure, size, fanouts, seed, seconds):
    batches = list(random_batches(pool.graph.num_nodes, size, seed))
    if measure == "latency":
        seeds = count(seed << 32)
        return latency(lambda batch: pool.sample(batch, fanouts, next(seeds)), batches, seconds)
    # As with DistDGL's loader, the stream is timed from its start until it is drained.
    length = max(4, int(4 * seconds / ours(pool, "latency", size, fanouts, seed, 0.05)))
    supply = islice(cycle(batches), length)
    return rate((s.num_edges for s in pool.stream(supply, fanouts, seed)), float("inf"))


def compare(folder, cases, peers_folder):
    """For each case, median seconds a blocking call and median edges a second, of both."""
    command = [*ISOLATED, install(peers_folder, "dgl"), SCRIPTS / "distdgl.py", folder]
    with ExitStack() as stack:
        peers = [
            stack.enter_context(Peer([*command, backend], folder / "peers.log"))
            for backend in ("dgl", "graphbolt")
        ]
        stack.enter_context(cluster.connect())
        pool = stack.enter_context(workers.SamplerPool(folder / "store", 2, "partitioned"))
        for size, fanouts in cases:
            row = {"size": size, "fanouts": fanouts}
            case = dict(row)
            for measure, (best, ways) in MEASURES.items():
                theirs = [
                    partial(peer.ask, way=way, threads=threads, **case)
                    for peer, (way, threads) in product(peers, ways)
                ]
                row[measure] = _race(partial(ours, pool, measure, **case), theirs, best)
            yield row


def _race(ours, theirs, best):
    ours(seed=0, seconds=SECONDS / 2)
    fastest = best(theirs, key=lambda run: run(seed=0, seconds=SECONDS / 2))
    rounds = [
        [run(seed=seed, seconds=SECONDS) for run in (ours, fastest)]
        for seed in range(1, ROUNDS + 1)
    ]
    return list(map(statistics.median, zip(*rounds, strict=True)))
