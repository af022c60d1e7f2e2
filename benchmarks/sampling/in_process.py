"""`Graph.sample` and `LocalSampler` against DGL, GraphBolt and pyg-lib."""

import statistics
from functools import partial
from itertools import count, cycle, product

from peers.serving import random_batches, rate, rate_of_threads
from sampling.peer_process import SCRIPTS, Peer, install

import graphstore
import workers

LIBRARIES = ("DGL", "GraphBolt", "pyg-lib")
ROUNDS, SECONDS, TRIAL_SECONDS = 3, 0.3, 0.1


def our_rate(graph, kind, size, fanouts, seed, seconds, threads):
    options = {"weighted": {"weighted": True}, "typed": {"include": ["types"]}}.get(kind, {})
    if kind == "typed":
        fanouts = [dict.fromkeys(graph.edge_types, fanout) for fanout in fanouts]
    batches = list(random_batches(graph.num_nodes, size, seed))
    if threads == 1:
        seeds = count(seed << 32)

        def sample(batch):
            return graph.sample(batch, fanouts, next(seeds), **options).num_edges

        return rate_of_threads(lambda: sample, batches, seconds, 1)
    # From a standing start, so that nothing sampled before the clock began is counted.
    stream = workers.LocalSampler(graph, threads).stream(cycle(batches), fanouts, seed, **options)
    return rate((sample.num_edges for sample in stream), seconds, least=4 * threads)


def compare(folder, kind, cases, peers_folder):
    """For each case and thread count, the median edges a second of pzsl and of each library."""
    graph, log = graphstore.open(folder / "store"), folder / "peers.log"
    dgl, pyg = (
        Peer([install(peers_folder, name), SCRIPTS / "in_process.py", name, folder, kind], log)
        for name in ("dgl", "pyg")
    )
    with dgl, pyg:
        for threads, (size, fanouts) in product((1, 2), cases):
            # A third for each type keeps samples about as large as the untyped ones.
            drawn = [-(-fanout // 3) for fanout in fanouts] if kind == "typed" else fanouts
            case = {"size": size, "fanouts": drawn, "threads": threads}
            contenders = {("pzsl", 0): partial(our_rate, graph, kind, **case)} | {
                (form, callers): partial(peer.ask, form=form, callers=callers, **case)
                for peer in (dgl, pyg)
                for form, callers in product(peer.forms, {1, threads})
            }
            yield {"threads": threads, "size": size, "fanouts": fanouts} | _race(contenders)


def _race(contenders):
    """Every form has a trial. Those near the lead, and each library's best unless it is under half
    of the lead, then take turns for several rounds."""
    trial = {key: run(seed=0, seconds=TRIAL_SECONDS) for key, run in contenders.items()}
    keys = {name: [k for k in trial if k[0].split()[0] == name] for name in ("pzsl", *LIBRARIES)}
    lead = max(trial[key] for name in LIBRARIES for key in keys[name])
    best = {max(own, key=trial.get) for own in keys.values()}
    rates = {key: [] for key in trial if trial[key] > (0.5 if key in best else 0.85) * lead}
    for seed, key in product(range(1, ROUNDS + 1), rates):
        rates[key].append(contenders[key](seed=seed, seconds=SECONDS))
    result = {
        name: max(statistics.median(rates.get(key) or [trial[key]]) for key in own)
        for name, own in keys.items()
    }
    return result | {"ratio": result["pzsl"] / max(result[name] for name in LIBRARIES)}
