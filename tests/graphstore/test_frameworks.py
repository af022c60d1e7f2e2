import pytest
import torch
from named_edges import named_edges
from torch_geometric.data import Data, HeteroData

import graphstore
from workers.dgl_blocks import dgl_supports, import_dgl

SRC, DST = torch.tensor([0, 2, 0]), torch.tensor([1, 0, 1])
WEIGHTS, TYPES, X = torch.tensor([1.0, 2, 4]), torch.tensor([1, 0, 1]), torch.rand(4, 2).half()
BUYS = ("user", "buys", "item")
needs_dgl = pytest.mark.skipif(not dgl_supports("cpu"), reason="DGL is not installed")


def plain_dgl(path):
    graph = import_dgl().graph((SRC, DST), num_nodes=4)
    graph.ndata["x"], graph.edata["w"], graph.edata["t"] = X, WEIGHTS, TYPES
    return graphstore.from_dgl(graph, path, weight="w", type="t")


def plain_pyg(path):
    data = Data(X, torch.stack([SRC, DST]), edge_weight=WEIGHTS, edge_type=TYPES)
    return graphstore.from_pyg(data, path)


def mixed_dgl(path):
    graph = import_dgl().heterograph({BUYS: (SRC, DST)}, {"user": 4, "item": 2})
    graph.nodes["user"].data["x"] = X
    return graphstore.from_dgl(graph, path)


def mixed_pyg(path):
    data = HeteroData()
    data["user"].x, data["item"].num_nodes, data[BUYS].edge_index = X, 2, torch.stack([SRC, DST])
    return graphstore.from_pyg(data, path)


@pytest.mark.parametrize("build", [pytest.param(plain_dgl, marks=needs_dgl), plain_pyg])
def test_a_homogeneous_graph(tmp_path, build):
    graph = build(tmp_path)
    assert named_edges(graph) == {("0", "1", "1", 5), ("2", "0", "0", 2)}
    assert torch.equal(torch.from_numpy(graph.features("x")[:]), X)


@pytest.mark.parametrize("build", [pytest.param(mixed_dgl, marks=needs_dgl), mixed_pyg])
def test_a_heterogeneous_graph(tmp_path, build):
    graph, kind = build(tmp_path), "user:buys:item"
    assert named_edges(graph) == {("user/0", "item/1", kind), ("user/2", "item/0", kind)}
    assert graph.features("user_x")[graph.ids(["user/3"])].tolist() == X[3:].tolist()
    assert not graph.features("user_x").known(graph.ids(["item/0", "item/1"])).any()
