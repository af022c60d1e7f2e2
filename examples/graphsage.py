"""A stock GraphSAGE learns which of WordNet's 45 lexicographer files a synset is in.

pzsl graph build wordnet --out wordnet.zarr
pzsl graph embed wordnet.zarr
python examples/graphsage.py wordnet.zarr
"""

import sys
from functools import partial

import numpy as np
import torch
from torch.nn import functional

import graphstore
import workers
from graphstore.sources.wordnet_reader import read_wordnet
from workers.dgl_blocks import import_dgl

FANOUTS, BATCH_SIZE, EPOCHS, WIDTH = [10, 10], 1024, 5, 128


def labels_and_split(graph):
    wordnet = read_wordnet()
    files = [wordnet.synset(name).lexname() for name in graph.names(range(graph.num_nodes))]
    labels = torch.from_numpy(np.unique(files, return_inverse=True)[1])
    return labels, *np.array_split(np.random.default_rng(0).permutation(graph.num_nodes), 2)


def batches(loader):
    for sample in loader:
        yield workers.to_dgl(sample), sample.features["text"], sample.seeds


def train(graph, labels, epochs):
    sage = partial(import_dgl().nn.SAGEConv, aggregator_type="mean")
    first = sage(graph.features("text").shape[1], WIDTH, activation=functional.relu)
    model = torch.nn.ModuleList([first, sage(WIDTH, int(labels.max()) + 1)])
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for epoch in epochs:
        for blocks, features, seeds in epoch:
            x = torch.from_numpy(features).float()
            for layer, block in zip(model, blocks, strict=True):
                x = layer(block, x)
            optimizer.zero_grad()
            functional.cross_entropy(x, labels[seeds]).backward()
            optimizer.step()
    return model.eval()


def accuracy(graph, model, labels, nodes):
    layers = [lambda sample, x, f=layer: f(workers.to_dgl(sample)[0], x) for layer in model]
    scores = workers.infer(graph, layers, graph.features("text"), nodes)
    return 100 * (scores.argmax(1) == labels[nodes].numpy()).mean()


def main(store):
    torch.manual_seed(0)
    graph = graphstore.open(store)
    labels, train_nodes, test_nodes = labels_and_split(graph)
    loader = workers.Loader(graph, train_nodes, FANOUTS, BATCH_SIZE, features=["text"])
    model = train(graph, labels, (batches(loader) for _ in range(EPOCHS)))
    print(f"test accuracy: {accuracy(graph, model, labels, test_nodes):.1f}%")


if __name__ == "__main__":
    main(*sys.argv[1:])
