"""An epoch of GraphSAGE on 100M edges, with DGL's loader and layers and with pzsl's."""

import sys
import time
from functools import partial
from itertools import islice, repeat

import numpy as np
import torch
from measure import power_law
from sampling.graphs import POWER_LAW_EDGES, POWER_LAW_NODES
from sampling.report import table
from torch.nn import functional
from training.stock import as_dgl, dgl

import graphstore
import workers

FANOUTS, BATCH_SIZE, WIDTH, CLASSES = [15, 10, 5], 1024, 64, 47
STEPS, TRIAL_STEPS = 192, 12


def open_graph(scratch):
    store = scratch / "power-law.zarr"
    if not store.exists():
        rows = np.random.default_rng(0).standard_normal((POWER_LAW_NODES, WIDTH), np.float32)
        edges = power_law(POWER_LAW_EDGES, POWER_LAW_NODES)
        graphstore.build(edges, store, num_nodes=POWER_LAW_NODES, features={"x": rows})
    return graphstore.open(store)


class DglLayers(torch.nn.Module):
    def __init__(self):
        super().__init__()
        sage = partial(dgl.nn.SAGEConv, WIDTH, aggregator_type="mean")
        hidden = (sage(WIDTH, activation=functional.relu) for _ in FANOUTS[1:])
        self.layers = torch.nn.ModuleList([*hidden, sage(CLASSES)])

    def forward(self, blocks, states):
        for layer, block in zip(self.layers, blocks, strict=True):
            states = layer(block, states)
        return states


def dgl_batches(graph, features, nodes, processes):
    # The fused sampler's 32-bit blocks crash DGL's own layers.
    sampler = dgl.dataloading.NeighborSampler(FANOUTS[::-1], fused=graph.idtype == torch.int64)
    options = {"batch_size": BATCH_SIZE, "shuffle": True, "num_workers": processes}
    nodes = torch.from_numpy(nodes).to(graph.idtype)
    for inputs, seeds, blocks in dgl.dataloading.DataLoader(graph, nodes, sampler, **options):
        yield seeds, blocks, features.index_select(0, inputs)


def batches_for_dgl(graph, nodes):
    for sample in workers.Loader(graph, nodes, FANOUTS, BATCH_SIZE, features=["x"]):
        yield sample.seeds, workers.to_dgl(sample), torch.from_numpy(sample.features["x"])


def one_batch_again(graph, nodes):
    sample = graph.sample(nodes[:BATCH_SIZE], FANOUTS, features=["x"])
    return repeat((sample.seeds, workers.to_dgl(sample), torch.from_numpy(sample.features["x"])))


def our_batches(graph, nodes):
    features = graph.features("x").whole()
    for sample in workers.Loader(graph, nodes, FANOUTS, BATCH_SIZE):
        yield sample.seeds, sample.blocks, features, sample.nodes


def train(new_model, batches, labels, threads, steps):
    """Seconds for `steps` steps after the first, which pays for starting the loader."""
    torch.set_num_threads(threads)
    model = new_model()
    optimizer, times = torch.optim.Adam(model.parameters(), fused=True), []
    for seeds, *inputs in islice(batches(), steps + 1):
        optimizer.zero_grad()
        functional.cross_entropy(model(*inputs), labels[seeds]).backward()
        optimizer.step()
        times.append(time.perf_counter())
    return times[steps] - times[0]


def best_epoch(forms):
    """The form that is fastest in a short trial runs the epoch."""
    trials = {name: form(TRIAL_STEPS) / TRIAL_STEPS for name, form in forms.items()}
    print(trials, file=sys.stderr)
    best = min(trials, key=trials.get)
    return best, forms[best](STEPS)


def compare(scratch):
    graph, rng = open_graph(scratch), np.random.default_rng(0)
    nodes = rng.permutation(graph.num_nodes)[: (STEPS + 1) * BATCH_SIZE]
    labels = torch.from_numpy(rng.integers(CLASSES, size=graph.num_nodes))
    wide, features = as_dgl(graph), torch.from_numpy(graph.features("x")[:])
    theirs = {
        f"{threads} thread(s), {processes} loader process(es), {ids.idtype}": partial(
            train, DglLayers, partial(dgl_batches, ids, features, nodes, processes), labels, threads
        )
        for ids in (wide, wide.int())
        for threads, processes in [(2, 0), (2, 1), (1, 1), (2, 2)]
    }

    def by_threads(new_model, batches):
        form = partial(train, new_model, partial(batches, graph, nodes), labels)
        return {f"{threads} thread(s)": partial(form, threads) for threads in (1, 2)}

    our_layers = partial(workers.GraphSage, *[WIDTH] * len(FANOUTS), CLASSES)
    pipelines = {
        "DGL's loader and layers": theirs,
        "pzsl's loader and layers": by_threads(our_layers, our_batches),
        "pzsl's loader, DGL's layers": by_threads(DglLayers, batches_for_dgl),
        "no loader, DGL's layers": by_threads(DglLayers, one_batch_again),
    }
    found = {name: best_epoch(forms) for name, forms in pipelines.items()}
    base = found["DGL's loader and layers"][1]
    rows = [[name, form, f"{s:.1f}", f"{base / s:.2f}x"] for name, (form, s) in found.items()]
    return table(["pipeline", "fastest form", "seconds an epoch", "ratio"], rows)
