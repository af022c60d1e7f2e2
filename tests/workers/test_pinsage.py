import numpy as np
import pytest
import torch
from marks import needs_gpu

import graphstore
import workers
from workers import dgl_blocks, linear_relu

needs_dgl = pytest.mark.skipif(not dgl_blocks.dgl_supports("cpu"), reason="DGL is not installed")


def dense_pinsage(gcn, adjacency, h):
    neighbours = (adjacency | torch.eye(len(h), dtype=torch.bool)).double()
    for layer in gcn.layers:
        messages = torch.relu(h @ layer.message.weight.T + layer.message.bias)
        z = neighbours @ messages / neighbours.sum(1, keepdim=True)
        h = torch.relu(torch.cat([z, h], 1) @ layer.combine.weight.T + layer.combine.bias)
        h = h / h.norm(dim=1, keepdim=True)
    return h @ gcn.output.weight.T + gcn.output.bias


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("layers", [1, 2, 3])
def test_full_fanout_equals_the_dense_equations(tmp_path, layers, device):
    torch.manual_seed(0)
    adjacency = torch.rand(60, 60) < 0.06
    adjacency[5], adjacency[7, 7], adjacency[9, 9] = False, True, False
    dst, src = adjacency.numpy().nonzero()
    seeds = [9, 5, 7, 30]
    sample = graphstore.build([(src, dst)], tmp_path, num_nodes=60).sample(seeds, [-1] * layers)
    gcn, inputs = workers.PinSage(6, 24, layers).double(), torch.randn(60, 6).double()
    for parameter in gcn.parameters():
        torch.nn.init.normal_(parameter)

    def with_gradients(output):
        gradients = torch.autograd.grad(output.square().sum(), gcn.parameters())
        return [tensor.cpu() for tensor in (output, *gradients)]

    expected = with_gradients(dense_pinsage(gcn, adjacency, inputs)[seeds])
    sampled = gcn.to(device)(sample.blocks, inputs[sample.nodes].to(device))
    torch.testing.assert_close(with_gradients(sampled), expected)


@needs_dgl
def test_torch_aggregates_as_dgl_does(skewed):
    block = skewed.sample(np.arange(0, 3000, 30), [6]).blocks[0]
    messages = torch.randn(block.num_src, 8, requires_grad=True)
    sums = dgl_blocks.sum_neighbors(block, messages)
    in_torch = dgl_blocks.sum_neighbors_in_torch(block, messages)
    assert "SpMM" in type(sums.grad_fn).__name__
    torch.testing.assert_close(sums, in_torch)
    torch.testing.assert_close(
        *(torch.autograd.grad(each.square().sum(), messages) for each in (sums, in_torch))
    )


@needs_dgl
def test_stock_dgl_and_pyg_layers_agree_on_a_sample(skewed):
    from torch_geometric.nn import SAGEConv

    dgl = dgl_blocks.import_dgl()
    sample = skewed.sample([0, 2999, 17], [4, 3])
    in_dgl = dgl.nn.SAGEConv(5, 5, "mean", bias=False)
    in_pyg = SAGEConv(5, 5, bias=False)
    in_pyg.lin_l.weight.data, in_pyg.lin_r.weight.data = (
        in_dgl.fc_neigh.weight,
        in_dgl.fc_self.weight,
    )
    blocks = workers.to_dgl(sample)
    x = y = torch.randn(len(sample.nodes), 5)
    for block, edges in zip(blocks, workers.to_pyg(sample), strict=True):
        x, y = in_dgl(block, x), in_pyg((y, y[: edges.num_cols]), edges)
    assert blocks[-1].dstdata[dgl.NID].tolist() == [0, 2999, 17]
    torch.testing.assert_close(x, y)


@needs_dgl
def test_dgl_sums_a_large_dense_block():
    sources, degree = 120_000, 30_000
    indices = np.tile(np.arange(0, sources, sources // degree, dtype=np.int32), 200)
    block = graphstore.Block(np.arange(201, dtype=np.int32) * degree, indices, sources)
    assert (dgl_blocks.sum_neighbors(block, torch.ones(sources, 256)) == degree).all()


@pytest.mark.parametrize("rows", [0, 1, 300])
@pytest.mark.parametrize("widths", [(5,), (70, 64)])
def test_skipping_zeros_gives_torchs_gradients(rows, widths):
    torch.manual_seed(0)
    layer = torch.nn.Linear(sum(widths), 130)
    inputs = [torch.randn(rows, width, requires_grad=not i) for i, width in enumerate(widths)]

    def with_gradients(output):
        return output, torch.autograd.grad(output.sin().sum(), [inputs[0], *layer.parameters()])

    ours = with_gradients(linear_relu._SkippingZeros.apply(layer.weight, layer.bias, *inputs))
    theirs = with_gradients(layer(torch.cat(inputs, 1)).relu())
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)
