"""Your own model and loop on a cluster: it resumes, and outlives lost workers and nodes.

A GCN learns to tell which of eight communities a node of a generated graph is in.

python examples/distributed.py FOLDER
pzsl submit --working-dir examples -- python distributed.py /shared/folder
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

import cluster
import graphstore
import workers

NODES, CLASSES, WIDTH = 20_000, 8, 32
SETTINGS = {"fanouts": [10, 5], "batch_size": 512, "epochs": 3}


def generate(store):
    """A node's own features say little of its class; its neighbours' say much more."""
    rng = np.random.default_rng(0)
    dst = rng.integers(NODES, size=20 * NODES)
    src = rng.integers(NODES // CLASSES, size=len(dst)) * CLASSES + dst % CLASSES
    labels = np.arange(NODES) % CLASSES
    noisy = np.eye(CLASSES, dtype=np.float32)[labels] + rng.standard_normal((NODES, CLASSES), "f")
    graphstore.build([(src, dst)], store, num_nodes=NODES, features={"x": noisy, "y": labels})


def as_batch(sample):
    blocks = [workers.Neighborhoods.of(block) for block in sample.blocks]
    return blocks, sample.features["x"], sample.features["y"][: len(sample.seeds)]


def train(pool, folder, rank):
    """Runs on every rank, and again from its first line after a fault."""
    torch.manual_seed(0)
    model = rank.distribute(Classifier())
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    identity = SETTINGS | {"graph": pool.graph.fingerprint}
    checkpoint = cluster.Checkpoint(
        folder / "checkpoint.safetensors", rank, settings=identity, model=model, optimizer=optimizer
    )
    case = np.arange(NODES), SETTINGS["fanouts"], SETTINGS["batch_size"]
    loader = workers.Loader(pool, *case, drop_last=True, features=["x", "y"])
    step = checkpoint.resume()
    while step < SETTINGS["epochs"] * len(loader):
        loader.set_epoch(*divmod(step, len(loader)))
        for blocks, inputs, labels in rank.feed(map(as_batch, loader)):
            with rank.autocast():
                loss = functional.cross_entropy(model(blocks, inputs), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            step += 1
            if step % len(loader) == 0 or checkpoint.is_due():
                checkpoint.save(step)
        mean = rank.mean(loss)
        if rank.index == 0:
            rank.report(f"step {step}: loss {mean:.3f}")
    return step


class Classifier(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gcn = workers.PinSage(CLASSES, WIDTH, len(SETTINGS["fanouts"]))
        self.head = torch.nn.Linear(WIDTH, CLASSES)

    def forward(self, blocks, inputs):
        return self.head(self.gcn(blocks, inputs))


def main(folder):
    folder = Path(folder).absolute()
    store = folder / "graph.zarr"
    with cluster.connect():
        cluster.check_reach(write=[folder])
        if not store.exists():
            generate(store)
        with workers.SamplerPool(store, actors=2, placement="partitioned") as pool:
            steps, _ = cluster.launch(partial(train, pool, folder), 2, on_report=print, restarts=3)
    print(f"trained for {steps} steps")


if __name__ == "__main__":
    main(*sys.argv[1:])
