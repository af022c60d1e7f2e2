"""The accuracy of examples/graphsage.py with pzsl's sampler, and with DGL's.

    python benchmarks/graphsage.py EMBEDDED_WORDNET_STORE

The model, its first weights, the split and the evaluation are the same. Only the batches differ.
"""

import argparse
import runpy
import statistics
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

import graphstore
import workers
from workers.dgl_blocks import import_dgl

example = SimpleNamespace(**runpy.run_path(Path(__file__).parents[1] / "examples/graphsage.py"))


def our_epochs(graph, nodes, seed):
    case = nodes, example.FANOUTS, example.BATCH_SIZE
    loader = workers.Loader(graph, *case, seed=seed, features=["text"])
    return (example.batches(loader) for _ in range(example.EPOCHS))


def dgl_epochs(graph, nodes, seed):
    dgl, features = import_dgl(), graph.features("text")
    dgl.seed(seed)
    whole = graph.sample(np.arange(graph.num_nodes), [-1]).blocks[0]
    theirs = dgl.graph((whole.indices, whole.destinations()), idtype=torch.int64)
    sampler = dgl.dataloading.NeighborSampler(example.FANOUTS[::-1])
    loader = dgl.dataloading.DataLoader(
        theirs, torch.from_numpy(nodes), sampler, batch_size=example.BATCH_SIZE, shuffle=True
    )
    for _ in range(example.EPOCHS):
        yield ((blocks, features[inputs.numpy()], seeds) for inputs, seeds, blocks in loader)


def accuracies(graph, labels, train_nodes, test_nodes, runs=3):
    found = {"pzsl": [], "DGL": []}
    for seed in range(runs):
        for name, epochs in ("pzsl", our_epochs), ("DGL", dgl_epochs):
            torch.manual_seed(seed)
            model = example.train(graph, labels, epochs(graph, train_nodes, seed))
            found[name].append(example.accuracy(graph, model, labels, test_nodes))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    graph = graphstore.open(parser.parse_args().store)
    for name, values in accuracies(graph, *example.labels_and_split(graph)).items():
        print(f"{name}: {statistics.mean(values):.2f} ± {statistics.stdev(values):.2f}%")


if __name__ == "__main__":
    main()
