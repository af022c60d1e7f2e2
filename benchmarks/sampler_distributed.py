"""The partitioned pool with two actors, against DistDGL with two servers."""

import statistics
from contextlib import ExitStack
from functools import partial
from itertools import count, cycle, islice, product

from peer_process import ISOLATED, SCRIPTS, Peer, install
from peers.serving import latency, random_batches, rate

import cluster
import workers

ROUNDS, SECONDS = 3, 0.5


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
        theirs = [partial(peer.ask, threads=threads) for peer, threads in product(peers, (1, 2))]
        for size, fanouts in cases:
            row = {"size": size, "fanouts": fanouts}
            for measure, best in ("latency", min), ("throughput", max):
                case = {"measure": measure, "size": size, "fanouts": fanouts}
                ours(pool, **case, seed=0, seconds=SECONDS / 2)
                fastest = best(
                    theirs, key=lambda ask, c=case: ask(**c, seed=0, seconds=SECONDS / 2)
                )
                rounds = [
                    [
                        run(**case, seed=seed, seconds=SECONDS)
                        for run in (partial(ours, pool), fastest)
                    ]
                    for seed in range(1, ROUNDS + 1)
                ]
                row[measure] = list(map(statistics.median, zip(*rounds, strict=True)))
            yield row
