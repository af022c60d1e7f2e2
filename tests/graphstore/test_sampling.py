import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import graphstore
from graphstore import InputError
from graphstore.sampling import sampler

ids = st.integers(0, 11)


@given(
    st.sets(st.tuples(ids, ids)),
    st.lists(ids, unique=True),
    st.lists(st.integers(-1, 4), max_size=3),
    st.integers(),
)
def test_each_node_gets_its_share_of_distinct_real_edges(edges, seeds, fanouts, seed):
    with tempfile.TemporaryDirectory() as folder:
        pairs = np.array(sorted(edges), int).reshape(-1, 2)
        sample = graphstore.build([pairs.T], folder, num_nodes=12).sample(seeds, fanouts, seed)
    known = list(seeds)
    for fanout, block in zip(fanouts, reversed(sample.blocks), strict=True):
        assert block.num_dst == len(known)
        for row, node in enumerate(list(known)):
            drawn = sample.nodes[block.indices[block.indptr[row] : block.indptr[row + 1]]].tolist()
            real = {src for src, dst in edges if dst == node}
            wanted = len(real) if fanout == -1 else min(fanout, len(real))
            assert len(drawn) == len(set(drawn) & real) == wanted
            known += [source for source in drawn if source not in known]
        assert block.num_src == len(known)
    assert sample.nodes.tolist() == known


@pytest.mark.parametrize(("degree", "fanout"), [(7, 3), (64, 10), (200, 50), (900, 300)])
def test_every_neighbour_is_equally_likely(tmp_path, degree, fanout):
    star = np.arange(degree), np.zeros(degree, int)
    graph = graphstore.build([star], tmp_path, num_nodes=degree)
    draws = np.stack([graph.draw([0], fanout, seed, 0)[1] for seed in range(3000)])
    assert (np.diff(np.sort(draws)) > 0).all()
    assert chisquare(np.bincount(draws.ravel(), minlength=degree)).pvalue > 0.001


def test_the_seed_alone_decides_a_sample(skewed, tmp_path, monkeypatch):
    seeds = np.arange(0, 3000, 7)
    expected = skewed.sample(seeds, [5, 3], seed=1)
    assert expected != skewed.sample(seeds, [5, 3], seed=2)
    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(lambda _: skewed.sample(seeds, [5, 3], 1) == expected, range(40)))

    whole = skewed.sample(np.arange(3000), [-1]).blocks[0]
    shuffled = np.random.default_rng(0).permutation([whole.indices, whole.destinations()], axis=1)
    other = graphstore.build(np.array_split(shuffled, 5, 1), tmp_path, num_nodes=3000, shards=7)
    monkeypatch.setattr(sampler, "DENSE_NODES", 0)
    assert other.fingerprint == skewed.fingerprint
    assert other.sample(seeds, [5, 3], seed=1) == expected


@pytest.mark.parametrize(
    ("seeds", "fanouts", "message"),
    [
        ([3000], [1], "3000 is out of range"),
        ([-1], [1], "-1 is out of range"),
        ([4, 5, 4], [1], "seed 4 is repeated"),
        ([1.5], [1], "must be integers"),
        ([[1]], [1], "list of node ids"),
        ([1], [-2], "fan-out"),
    ],
)
def test_bad_arguments_are_refused_and_spoil_nothing(skewed, seeds, fanouts, message):
    before = skewed.sample([4, 5], [3])
    with pytest.raises(InputError, match=message):
        skewed.sample(seeds, fanouts)
    assert skewed.sample([4, 5], [3]) == before
