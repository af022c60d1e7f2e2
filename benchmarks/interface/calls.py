"""Each public call, over all the nodes of the store that the commands built."""

import importlib
import tempfile
from pathlib import Path

import numpy as np
import torch
from interface.inputs import WIDTH
from torch_geometric.data import Data

import cluster
import graphstore
import workers
from pzsl import Predictor
from workers.dgl_blocks import import_dgl

_FANOUTS, _BATCH = [10, 5], 500


def calls(folder):
    """Yields (name, function). What a function needs is made between the yields, untimed."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        graph = graphstore.open(folder / "kb.zarr")
        ids = np.random.default_rng(9).permutation(graph.num_nodes)
        yield "open", lambda: graphstore.open(graph.path)
        yield from _reading(graph, ids)
        yield from _building(graph, Path(scratch))
        yield from _sampling(graph, ids)
        yield from _predicting(folder)
        yield from _on_ray(graph, ids, Path(scratch))


def _reading(graph, ids):
    names = graph.names(ids)
    yield "names", lambda: graph.names(ids)
    yield "texts", lambda: graph.texts(ids)
    yield "ids", lambda: graph.ids(names)
    yield "degrees", lambda: graph.degrees(ids)
    yield "features[ids]", lambda: graph.features("x")[ids]
    yield "neighbors, of a tenth", lambda: [graph.neighbors(node) for node in ids[::10]]


def _building(graph, scratch):
    count, rows = graph.num_nodes, graph.features("x")[:]
    (block,) = graph.sample(np.arange(count), [-1]).blocks
    ends = block.indices.astype(np.int64), block.destinations().astype(np.int64)
    shuffled = np.stack(ends)[:, np.random.default_rng(9).permutation(len(ends[0]))]
    yield "build", lambda: graphstore.build([shuffled], scratch / "arrays", num_nodes=count)
    yield "add_features", lambda: graphstore.open(scratch / "arrays").add_features("x", rows)
    for_dgl = import_dgl().graph(tuple(shuffled), num_nodes=count)
    yield "from_dgl", lambda: graphstore.from_dgl(for_dgl, scratch / "dgl")
    for_pyg = Data(edge_index=torch.from_numpy(shuffled), num_nodes=count)
    yield "from_pyg", lambda: graphstore.from_pyg(for_pyg, scratch / "pyg")


def _batches(ids):
    return np.array_split(ids, len(ids) // _BATCH)


def _drain(results):
    return sum(1 for _ in results)


def _sampling(graph, ids):
    def samples(fanouts=_FANOUTS, **options):
        return (graph.sample(batch, fanouts, **options) for batch in _batches(ids))

    yield "sample", lambda: _drain(samples())
    yield "sample, weighted", lambda: _drain(samples(weighted=True))
    yield "sample, by type", lambda: _drain(samples([dict.fromkeys(graph.edge_types, 1)] * 2))
    yield "to_dgl", lambda: _drain(map(workers.to_dgl, samples()))
    yield "to_pyg", lambda: _drain(map(workers.to_pyg, samples()))
    yield "Loader", lambda: _drain(workers.Loader(graph, ids, _FANOUTS, _BATCH, features=["x"]))
    yield "infer", lambda: workers.PinSage(WIDTH, WIDTH, 2).infer(graph, graph.features("x"))


def _predicting(folder):
    boxes = np.loadtxt(folder / "boxes.tsv", skiprows=1)
    model = Predictor(folder / "pixel-run")
    yield "Predictor.predict", lambda: model.predict(folder / "scenes/0000.png", boxes)
    yield "Predictor.add", lambda: model.add(*(f"w{i}: w1" for i in range(len(boxes) ** 2)))


def _on_ray(graph, ids, scratch):
    model = torch.nn.Embedding(graph.num_nodes, WIDTH)
    checkpoint = cluster.Checkpoint(scratch / "checkpoint", model=model)
    yield "Checkpoint.save", lambda: checkpoint.save(1)
    yield "Checkpoint.resume", checkpoint.resume
    importlib.import_module("cluster.launcher")
    connection = cluster.connect()
    yield "connect", connection.__enter__
    try:
        for placement in "replicated", "partitioned":
            with workers.SamplerPool(graph.path, placement=placement) as pool:
                pool.sample(ids[:_BATCH], _FANOUTS, features=["x"])
                samples = pool.stream(_batches(ids), _FANOUTS, features=["x"])
                yield f"SamplerPool.stream, {placement}", lambda samples=samples: _drain(samples)
        with cluster.Spread() as spread:
            yield "Spread", lambda: _drain(spread(len, _batches(ids)))
        yield "launch", lambda: cluster.launch(lambda rank: rank.mean(1), 2)
    finally:
        connection.__exit__(None, None, None)
