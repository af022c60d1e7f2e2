import numpy as np
import pytest
import torch
from marks import needs_gpu
from torch_geometric.nn import SAGEConv

import workers
from workers import graphsage


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("in_place", [False, True])
def test_it_equals_pygs_layers_with_their_gradients(skewed, in_place, device, monkeypatch):
    monkeypatch.setattr(graphsage, "_PIECE_VALUES", 100)
    torch.manual_seed(0)
    # 2999 has no neighbours.
    sample, table = skewed.sample([0, 2999, 17], [4, 3, 2]), torch.randn(3000, 5)
    model, expected = workers.GraphSage(5, 8, 8, 3), table[sample.nodes]
    for layer, edges in zip(model.layers, workers.to_pyg(sample), strict=True):
        own, neighbours = layer.weight.chunk(2, 1)
        weights = {"lin_l.weight": neighbours, "lin_l.bias": layer.bias, "lin_r.weight": own}
        arguments = (expected, expected[: edges.num_cols]), edges
        expected = torch.func.functional_call(SAGEConv(*own.T.shape), weights, arguments)
        expected = expected if layer is model.layers[-1] else expected.relu()

    def with_gradients(output):
        gradients = torch.autograd.grad(output.square().sum(), model.parameters())
        return [tensor.cpu() for tensor in (output, *gradients)]

    theirs = with_gradients(expected)
    inputs = (table.numpy(), sample.nodes) if in_place else (table[sample.nodes].to(device),)
    torch.testing.assert_close(with_gradients(model.to(device)(sample.blocks, *inputs)), theirs)


@pytest.mark.parametrize("name", ["vector", "label"])
def test_whole_features_are_every_row(varied, name):
    features = varied.features(name)
    assert np.array_equal(features.whole(), features[np.arange(len(features))])
