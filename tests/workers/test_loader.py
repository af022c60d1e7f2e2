import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

import cluster
import graphstore
import workers
from graphstore import InputError
from workers import dgl_blocks

needs_dgl = pytest.mark.skipif(not dgl_blocks.dgl_supports("cpu"), reason="DGL is not installed")


def test_each_pass_is_a_new_epoch_and_any_can_be_resumed(varied):
    loader = workers.Loader(varied, np.arange(100, 350), [3], 100, features=["label"])
    first, second = list(loader), list(loader)
    assert len(loader) == 3 and [len(s.seeds) for s in first] == [100, 100, 50]
    assert sorted(np.concatenate([s.seeds for s in second])) == list(range(100, 350))
    assert np.array_equal(first[0].features["label"], first[0].nodes % 7)
    assert first != second
    loader.set_epoch(0, start=1)
    assert (list(loader), list(loader)) == (first[1:], second)

    plain = workers.Loader(varied, [9, 8, 7], [1], 2, shuffle=False, drop_last=True)
    assert [s.seeds.tolist() for s in plain] == [[9, 8]]
    assert list(workers.Loader(varied, [], [1], 2)) == []
    with pytest.raises(InputError, match="seed 1 is repeated"):
        workers.Loader(varied, [1, 2, 1], [1], 1)


def test_ranks_make_equal_steps_and_share_out_the_nodes(varied, ray_cluster):
    def epochs(_):
        loaders = (workers.Loader(pool, np.arange(count), [2], 5) for count in (10, 11, 12, 3))
        return [[sample.seeds.tolist() for sample in loader] for loader in loaders]

    with workers.SamplerPool(varied.path) as pool:
        ranks = cluster.launch(epochs, 2)
    for count, steps, first, second in zip((10, 11, 12, 3), (2, 2, 3, 1), *ranks, strict=True):
        assert len(first) == len(second) == steps and all(first + second)
        assert sorted(node for batch in first + second for node in batch) == list(range(count))


@needs_dgl
def test_what_comes_with_a_sample_reaches_dgls_layers(varied):
    dgl = dgl_blocks.import_dgl()
    include = ["types", "weights", "degrees"]
    sample = varied.sample(np.arange(50), [3], include=include, features=["vector"])
    (block,), (graph,) = sample.blocks, workers.to_dgl(sample)
    x, relational = graph.srcdata["vector"].float(), dgl.nn.RelGraphConv(3, 2, 4, self_loop=False)
    found = relational(graph, x, graph.edata[dgl.ETYPE], graph.edata["weight"][:, None])
    matrices = relational.linear_r.get_weight()[block.types.tolist()]
    messages = (x[block.indices, None] @ matrices)[:, 0] * torch.tensor(block.weights)[:, None]
    expected = torch.zeros(50, 2).index_add(0, torch.tensor(block.destinations()), messages)
    torch.testing.assert_close(found, expected)
    assert graph.dstdata["degree"].tolist() == [len(varied.neighbors(v)) for v in range(50)]


@needs_dgl
def test_the_graphsage_example_is_as_accurate_as_with_dgls_sampler(wordnet, tmp_path):
    """Its features here are noisy codes of the labels, which the neighbours help to read."""
    benchmark = runpy.run_path(Path(__file__).parents[2] / "benchmarks/graphsage.py")
    example, rng = benchmark["example"], np.random.default_rng(0)
    labels, *split = example.labels_and_split(wordnet)
    codes = rng.normal(size=(45, 16))
    vectors = (codes[labels] + 2 * rng.normal(size=(len(labels), 16))).astype(np.float32)
    alone = 100 * (
        torch.cdist(*map(torch.tensor, (vectors, codes.astype("f")))).argmin(1) == labels
    )
    (whole,) = wordnet.sample(np.arange(wordnet.num_nodes), [-1]).blocks
    edges = [(whole.indices, whole.destinations())]
    graph = graphstore.build(edges, tmp_path, num_nodes=len(labels), features={"text": vectors})
    example.EPOCHS = 2
    found = benchmark["accuracies"](graph, labels, *split, runs=1)
    assert abs(found["pzsl"][0] - found["DGL"][0]) < 1.5
    assert found["pzsl"][0] > alone.float().mean() + 20
