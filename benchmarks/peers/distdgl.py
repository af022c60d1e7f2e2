"""DistDGL with two servers and one client, which has two sampler processes.

    python distdgl.py ARRAYS_FOLDER dgl|graphbolt

Its servers listen on every interface, so run it in a network namespace of its own.
"""

import json
import os
import subprocess
import sys
from itertools import cycle, pairwise
from pathlib import Path

import dgl
import numpy as np
import torch
from serving import latency, load, random_batches, rate, reply_channel, serve

SAMPLERS = 2
OWN_SHARED_MEMORY = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs shm /dev/shm && exec "$@"', "sh"]


def write_partitions(folder, config):
    """The files of `partition_graph`, which itself needs over 20 GB for 100M edges.

    The cut is the one between pzsl's two actors.
    """
    indptr, indices, bounds = load(folder, "indptr", "indices", "halves")
    ranges, parts = list(pairwise(bounds.tolist())), {}
    for part, (low, high) in enumerate(ranges):
        sources, own = indices[indptr[low] : indptr[high]], np.arange(low, high)
        halo = np.bincount(sources, minlength=bounds[-1]) > 0
        halo[own] = False
        nodes, local = np.concatenate([own, np.flatnonzero(halo)]), np.empty(bounds[-1], np.int64)
        local[nodes] = np.arange(len(nodes))
        targets = np.repeat(own - low, np.diff(indptr[low : high + 1]))
        graph = dgl.graph((local[sources], targets), num_nodes=len(nodes))
        graph.ndata[dgl.NID] = torch.from_numpy(nodes)
        graph.ndata["inner_node"] = (torch.arange(len(nodes)) < len(own)).to(torch.uint8)
        graph.edata[dgl.EID] = torch.arange(indptr[low], indptr[high])
        graph.edata["inner_edge"] = torch.ones(len(sources), dtype=torch.uint8)
        files = {name: f"{part}/{name}.dgl" for name in ("part_graph", "node_feats", "edge_feats")}
        dgl.save_graphs(str(config.parent / files["part_graph"]), [graph])
        for name in "node_feats", "edge_feats":
            dgl.data.utils.save_tensors(str(config.parent / files[name]), {})
        parts[f"part-{part}"] = files
    unfinished = config.with_suffix(".partial")
    record = {
        "graph_name": "graph",
        "num_parts": len(ranges),
        "num_nodes": len(indptr) - 1,
        "num_edges": len(indices),
        "node_map": {"_N": ranges},
        "edge_map": {"_N:_E:_N": indptr[ranges].tolist()},
        "ntypes": {"_N": 0},
        "etypes": {"_N:_E:_N": 0},
    }
    unfinished.write_text(json.dumps(record | parts))
    dgl.distributed.dgl_partition_to_graphbolt(str(unfinished))
    unfinished.rename(config)


class Sample:
    def __init__(self, graph, fanouts):
        self.graph, self.sampler = graph, dgl.dataloading.NeighborSampler(fanouts[::-1])

    def __call__(self, seeds):
        return self.sampler.sample(self.graph, torch.as_tensor(np.asarray(seeds)))[2]


def count_edges(blocks):
    return sum(block.num_edges() for block in blocks)


def check_neighbours(graph, folder):
    indptr, indices = load(folder, "indptr", "indices")
    for node in np.random.default_rng(0).integers(len(indptr) - 1, size=20).tolist():
        sources = graph.sample_neighbors(torch.tensor([node]), -1).edges()[0]
        assert sorted(sources.tolist()) == sorted(indices[indptr[node] : indptr[node + 1]])


def main(folder, backend):
    channel, config = reply_channel(), Path(folder, "distdgl", "graph.json")
    hosts, graphbolt = str(config.with_name("hosts.txt")), backend == "graphbolt"
    if os.environ.get("DGL_ROLE") == "server":
        dgl.distributed.initialize(hosts, use_graphbolt=graphbolt)
    if not config.exists():
        write_partitions(folder, config)
    Path(hosts).write_text("127.0.0.1 30050\n127.0.0.1 30150\n")
    os.environ.update(
        DGL_DIST_MODE="distributed",
        DGL_CONF_PATH=str(config),
        DGL_IP_CONFIG=hosts,
        DGL_NUM_SERVER="1",
        DGL_NUM_SAMPLER=str(SAMPLERS),
        DGL_NUM_CLIENT=str(1 + SAMPLERS),
    )
    # The client shares memory with the first server. The second stands for another machine.
    for server, prefix in ("0", []), ("1", OWN_SHARED_MEMORY):
        settings = {"DGL_ROLE": "server", "DGL_SERVER_ID": server, "OMP_NUM_THREADS": "1"}
        subprocess.Popen([*prefix, sys.executable, *sys.argv], env=os.environ | settings)
    dgl.distributed.initialize(hosts, use_graphbolt=graphbolt)
    graph = dgl.distributed.DistGraph("graph")
    check_neighbours(graph, folder)

    def answer(way, size, fanouts, seed, seconds, threads):
        torch.set_num_threads(threads)
        dgl.utils.set_num_threads(threads)
        batches, sample = random_batches(graph.num_nodes(), size, seed), Sample(graph, fanouts)
        if way == "latency":
            return latency(sample, batches, seconds)
        if way == "loop":
            return rate((count_edges(sample(batch)) for batch in cycle(batches)), seconds)
        # The loader has to be drained, so it gets as many batches as should fill the time.
        count = max(2 * SAMPLERS, int(2 * seconds / latency(sample, batches, 0.05)))
        seeds = torch.from_numpy(batches[:count].ravel())
        loader = dgl.distributed.DistDataLoader(seeds, size, collate_fn=sample)
        return rate(map(count_edges, loader), float("inf"))

    serve(channel, [f"DistDGL {backend}"], answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
