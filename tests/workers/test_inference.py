import tracemalloc

import numpy as np
import pytest
import torch

import workers
from graphstore import InputError
from workers import dgl_blocks


@pytest.fixture
def inputs():
    return np.random.default_rng(0).normal(size=(5000, 6)).astype(np.float32)


def pinsage(layers, seed=0):
    torch.manual_seed(seed)
    return workers.PinSage(6, 8, layers)


def in_one_piece(graph, gcn, inputs, nodes, fanouts):
    sample = graph.sample(nodes, fanouts)
    return gcn(sample.blocks, torch.from_numpy(inputs[sample.nodes])).detach().numpy()


@pytest.mark.parametrize("layers", [0, 1, 3])
@pytest.mark.parametrize("nodes", [None, [4000, 3, 77], []])
@pytest.mark.parametrize("fanout", [-1, {"a": -1, "c": -1}])
def test_layer_by_layer_equals_one_whole_sample(varied, inputs, layers, nodes, fanout):
    gcn, fanouts = pinsage(layers), [fanout, -1, {"b": -1}][:layers]
    expected = in_one_piece(varied, gcn, inputs, range(5000) if nodes is None else nodes, fanouts)
    found = gcn.infer(varied, inputs, nodes, fanouts, memory="2MB")
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


def test_each_type_keeps_the_share_that_it_had_in_training(varied, monkeypatch):
    """The mean message of many samples is what inference gives."""
    gcn, fanout = pinsage(1), {"a": 12, "b": 2, "d": 1}
    hubs = np.argsort(varied.degrees(np.arange(5000)))[-7:-3]
    (block,) = (whole := varied.sample(hubs, [-1], include=["types"])).blocks
    inputs = np.zeros((5000, 6), np.float32)
    inputs[whole.nodes[block.indices], block.types] = 1
    means, mean = [], workers.Neighborhoods.mean

    def recorded(around, messages):
        means.append(mean(around, messages).detach())
        return means[-1]

    monkeypatch.setattr(workers.Neighborhoods, "mean", recorded)
    for seed in range(500):
        sample = varied.sample(hubs, [fanout], seed)
        gcn(sample.blocks, torch.from_numpy(inputs[sample.nodes]))
    expected = torch.stack(means).mean(0)
    gcn.infer(varied, inputs, hubs, [fanout])
    torch.testing.assert_close(means[-1], expected, rtol=0, atol=0.01)
    gcn.infer(varied, inputs, hubs, [dict.fromkeys(fanout, -1)])
    assert (means[-1] - expected).abs().max() > 0.1


@pytest.mark.skipif(not dgl_blocks.dgl_supports("cpu"), reason="DGL is not installed")
def test_stock_layers_give_what_dgl_gives_on_the_whole_graph(varied):
    dgl, (whole,) = dgl_blocks.import_dgl(), varied.sample(np.arange(5000), [-1]).blocks
    graph = dgl.graph((whole.indices, whole.destinations()), num_nodes=5000)
    convs = [dgl.nn.SAGEConv(3, 9, "mean"), dgl.nn.SAGEConv(9, 2, "pool")]
    features = varied.features("vector")
    expected = convs[1](graph, convs[0](graph, torch.from_numpy(features[:]).float()))
    layers = [lambda s, x, conv=conv: conv(workers.to_dgl(s)[0], x) for conv in convs]
    found = workers.infer(varied, layers, features, memory="3MB")
    np.testing.assert_allclose(found, expected.detach(), rtol=1e-4, atol=1e-4)


def test_memory_follows_the_budget_and_not_the_graph(wordnet):
    inputs = np.ones((wordnet.num_nodes, 256), np.float32)
    layers = [lambda sample, x: x[: len(sample.seeds)] * 2] * 2
    workers.infer(wordnet, layers, inputs, [0])
    tracemalloc.start()
    try:
        found = workers.infer(wordnet, layers, inputs, memory="20MB")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20e6 < found.nbytes / 5
    assert (found == 4).all()


def test_an_interrupted_inference_goes_on_and_refuses_another_model(varied, inputs, tmp_path):
    calls, stop_at = [], None

    def layer(sample, x, scale=1):
        calls.append(1)
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        return scale * dgl_blocks.sum_neighbors_in_torch(sample.blocks[0], x)

    def run(layers=(layer, layer), inputs=inputs, **settings):
        calls.clear()
        return workers.infer(varied, layers, inputs, memory="2MB", **settings)

    expected, total = run(), len(calls)
    stop_at = total * 3 // 4
    with pytest.raises(KeyboardInterrupt):
        run(folder=tmp_path / "states")
    assert np.array_equal(run(folder=tmp_path / "states"), expected)
    assert len(calls) < total / 3

    (tmp_path / "notes.txt").write_text("mine")
    for settings in (
        {"folder": tmp_path / "states", "layers": [layer, lambda s, x: layer(s, x, 2)]},
        {"folder": tmp_path / "states", "nodes": [1]},
        {"folder": tmp_path / "states", "inputs": np.concatenate([inputs[:-1], inputs[:1]])},
        {"folder": tmp_path},
    ):
        with pytest.raises(InputError, match="holds something else"):
            run(**settings)
    assert np.array_equal(np.load(tmp_path / "states/layer-2.npy"), expected)


def test_a_layer_must_return_a_row_for_each_destination(varied, inputs):
    for layer in (lambda _, x: x), (lambda sample, x: x[: len(sample.seeds) - 1]):
        with pytest.raises(InputError, match="a layer returned"):
            workers.infer(varied, [layer], inputs, memory="2MB")


def test_inputs_may_be_integers_an_embedding_or_of_another_precision(varied, inputs):
    own, large = [lambda sample, x: x[: len(sample.seeds)]], np.arange(5000) + 2**40
    assert np.array_equal(workers.infer(varied, own, large), large)
    table = torch.nn.Embedding(5000, 2)
    assert np.array_equal(workers.infer(varied, own, table), table.weight.detach())
    assert pinsage(2).double().infer(varied, inputs, [3]).dtype == np.float64
