import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import TYPES

import graphstore
from graphstore import InputError
from graphstore.sampling import sampler, stepwise

COLUMNS = ["types", "weights"]
WAYS = [
    ([5, 3], {}),
    ([70, -1], {}),
    ([300, 0], {}),
    ([20, 2], {"replace": True}),
    ([20, 2], {"weighted": True}),
    ([400, -1], {"weighted": True}),
    ([3, 3], {"weighted": True, "replace": True}),
    ([{"a": 2, "c": -1, "d": 20}, {"b": 1}], {}),
    ([{"b": 30, "c": 2}, 2], {"weighted": True, "edge_types": ["a", "b"]}),
    ([12, -1], {"edge_types": ["a", "c"]}),
    ([12, 1], {"edge_types": ["b", "d"], "weighted": True}),
]

ids, limits, names = st.integers(0, 11), st.integers(-1, 4), st.sampled_from(TYPES)
weights = st.sampled_from([0.0, 2.0**-100, 0.5, 1.0, 2.0**127])


@settings(max_examples=120)
@given(
    st.dictionaries(st.tuples(ids, ids, st.integers(0, 3)), weights, min_size=1, max_size=150),
    st.lists(ids, unique=True),
    st.lists(limits | st.dictionaries(names, limits), max_size=3),
    st.integers(),
    st.fixed_dictionaries(
        {},
        optional={
            "replace": st.booleans(),
            "weighted": st.booleans(),
            "edge_types": st.lists(names),
        },
    ),
)
def test_samples_match_the_plain_reference(edges, seeds, fanouts, seed, options):
    with tempfile.TemporaryDirectory() as folder:
        graph = reference.build(folder, edges, 12)
        sample = graph.sample(seeds, fanouts, seed, include=[*COLUMNS, "degrees"], **options)
    reference.check(sample, edges, seeds, fanouts, **options)
    assert sample.seeds.tolist() == seeds
    assert sample.degrees.tolist() == [sum(e[1] == node for e in edges) for node in sample.nodes]


@pytest.mark.parametrize(("fanouts", "options"), WAYS)
def test_nodes_of_every_degree_match_the_reference(varied, varied_edges, fanouts, options):
    seeds = np.argsort(varied.degrees(np.arange(5000)), kind="stable")[[0, *range(-20, 0)]].tolist()
    sample = varied.sample(seeds, fanouts, 3, include=COLUMNS, **options)
    reference.check(sample, varied_edges, seeds, fanouts, **options)
    for include in [], ["types"], ["weights"]:
        other = varied.sample(seeds, fanouts, 3, include=include, **options)
        assert np.array_equal(other.nodes, sample.nodes)
        for ours, whole in zip(other.blocks, sample.blocks, strict=True):
            for name in "indptr", "indices", *include:
                assert np.array_equal(getattr(ours, name), getattr(whole, name))
            assert len(ours.arrays()) == 2 + len(include)


def test_the_seed_alone_decides_a_sample(varied, varied_edges, tmp_path, monkeypatch):
    def samples(graph, seed=1):
        seeds = np.arange(0, 5000, 7)
        return [graph.sample(seeds, f, seed, include=COLUMNS, **options) for f, options in WAYS]

    expected = samples(varied)
    assert all(a != b for a, b in zip(expected, samples(varied, 2), strict=True))
    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(lambda _: samples(varied) == expected, range(12)))

    backwards = dict(reversed(varied_edges.items()))
    other = reference.build(tmp_path / "g", backwards, 5000, shards=7, compress=True)
    assert samples(other) == expected
    # As on a graph too large for a slot a node, or for ids of 31 bits.
    monkeypatch.setattr(stepwise, "DENSE_NODES", 0)
    monkeypatch.setattr(sampler, "NARROW_NODES", 0)
    wide = samples(graphstore.open(varied.path))
    assert wide == expected
    assert wide[0].blocks[0].indices.dtype == expected[0].blocks[0].indices.dtype == np.int32


def test_a_node_draws_the_same_in_any_company(varied):
    def drawn(sample, row):
        (block,) = sample.blocks
        return sample.nodes[block.indices[block.indptr[row] : block.indptr[row + 1]]].tolist()

    for fanouts, options in WAYS:
        together = varied.sample(np.arange(5000), fanouts[:1], 4, **options)
        for node in np.argsort(together.blocks[0].indptr[1:] - together.blocks[0].indptr[:-1])[-9:]:
            assert drawn(varied.sample([node], fanouts[:1], 4, **options), 0) == drawn(
                together, node
            )


def test_scratch_that_has_counted_to_its_end_starts_again(varied):
    expected = varied.sample(np.arange(99), [5, 5])
    varied.sampler._stepwise.slots[-1] = (1 << 31) - 10
    assert [varied.sample(np.arange(99), [5, 5]) for _ in range(3)] == [expected] * 3


def test_scratch_follows_the_sample_on_a_large_graph(tmp_path):
    count = stepwise.DENSE_NODES + 1
    graph = graphstore.build([([count - 1, 5], [0, count - 1])], tmp_path, num_nodes=count)
    assert graph.sample([0], [2, 2]).nodes.tolist() == [0, count - 1, 5]
    assert graph.sampler._stepwise.slots.nbytes < 100
    with pytest.raises(InputError, match="seed 7 is repeated"):
        graph.sample([7, 7], [2])


def test_the_kernel_lets_other_threads_run(skewed):
    turns, interval = 0, sys.getswitchinterval()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(skewed.sample, [1], [1], replace=True).result()
        # Now this thread gets a turn only where the other gives up the lock of its own accord.
        sys.setswitchinterval(100)
        try:
            job = thread.submit(skewed.sample, np.arange(2000), [10_000], replace=True)
            while not job.done():
                time.sleep(0)
                turns += 1
        finally:
            sys.setswitchinterval(interval)
    assert job.result().num_edges > 10_000_000
    assert turns > 20


def test_a_new_process_compiles_nothing(skewed):
    skewed.sample([1], [1])
    script = (
        "import graphstore, sys; from numba.core import event\n"
        "with event.install_recorder('numba:compile') as compiled:\n"
        "    print(graphstore.open(sys.argv[1]).sample([1], [3]).num_edges, len(compiled.buffer))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, skewed.path]).split() == [
        b"3",
        b"0",
    ]


def test_features_come_with_a_sample(varied):
    sample = varied.sample([3, 1], [4], features=["vector"])
    assert np.array_equal(sample.features["vector"], varied.features("vector")[sample.nodes])
    assert sample != varied.sample([3, 1], [4])


def test_types_beyond_a_byte_are_found(tmp_path):
    types = [str(kind) for kind in range(700)]
    edges = {
        (kind % 50, node, kind): 1.0 for node in (0, 1) for kind in range(0, 700, 1 + 19 * node)
    }
    graph = reference.build(tmp_path, edges | {(n, 2, 0): 1.0 for n in range(80)}, 80, types)
    (block,) = graph.sample([0, 1], [{680: 1, "3": 1, "300": 2}], include=["types"]).blocks
    assert (block.indptr.tolist(), block.types.tolist()) == ([0, 3, 5], [3, 300, 680, 300, 680])


@pytest.mark.parametrize(("degree", "place"), [(2, 1), (1001, 500), (1001, 1000)])
def test_negative_weights_are_no_chances(tmp_path, degree, place):
    edges = {(n, node, 0): [1.0, -0.0][node] for n in range(degree) for node in (0, 1)}
    graph = reference.build(tmp_path, edges | {(place, 0, 0): -1.0}, degree)
    assert graph.sample([1], [1], weighted=True).num_edges == 0
    with pytest.raises(InputError, match="negative weights"):
        graph.sample([0], [1], weighted=True)


@pytest.mark.parametrize(
    ("seeds", "fanouts", "options", "message"),
    [
        ([5000], [1], {}, "5000 is out of range"),
        (np.array([4, -1]), [1], {}, "-1 is out of range"),
        ([4, 5, 4], [1], {}, "seed 4 is repeated"),
        ([4, 5, 4], [], {}, "seed 4 is repeated"),
        ([1.5], [1], {}, "must be integers"),
        ([[1]], [1], {}, "list of node ids"),
        ([1], [-2], {}, "fan-out"),
        ([1], [2.0], {}, "fan-out"),
        ([1], [(2, 3)], {}, "fan-out"),
        ([1], 5, {}, "one fan-out for each hop"),
        ([1], {"a": 5}, {}, "one fan-out for each hop"),
        ([1], [1] * 65, {}, "64 hops"),
        ([1], [{"e": 1}], {}, "no edge type 'e', only a, b, c, d"),
        ([1], [1], {"edge_types": "a"}, "takes a list"),
        ([1], [1], {"include": ["colours"]}, "not 'colours'"),
        ([1], [1], {"features": ["none"]}, "no features 'none'"),
        (range(5000), [10**9], {"replace": True}, r"over 2\*\*31 edges"),
    ],
)
def test_bad_arguments_are_refused_and_spoil_nothing(varied, seeds, fanouts, options, message):
    before = varied.sample([4, 5], [3])
    with pytest.raises(InputError, match=message):
        varied.sample(seeds, fanouts, **options)
    assert varied.sample([4, 5], [3]) == before


@pytest.mark.parametrize("options", [{"weighted": True}, {"edge_types": []}, {"include": COLUMNS}])
def test_a_column_that_the_store_lacks_is_refused(skewed, options):
    with pytest.raises(InputError, match="its edges have no"):
        skewed.sample([1], [1], **options)


def test_fanouts_may_be_any_series(varied):
    expected = varied.sample([4, 5], [2, 3], features=["label"])
    for fanouts in (2, 3), np.array([2, 3]), reversed([3, 2]):
        assert varied.sample([4, 5], fanouts, features={"label": 0}.keys()) == expected


def test_a_sample_may_outgrow_its_table_and_move_to_the_slots(tmp_path, monkeypatch):
    edges = np.random.default_rng(0).integers(6000, size=(2, 200_000)) * 100
    graph = graphstore.build([edges], tmp_path, num_nodes=600_000)
    samples = [graph.sample([0, 700], [9, 9, 30, 20, 1], seed) for seed in range(3)]
    assert len(samples[0].blocks[2].indices) < 7000 < len(samples[0].blocks[1].indices) / 2
    monkeypatch.setattr(stepwise, "DENSE_NODES", 0)
    hashed = graphstore.open(tmp_path)
    assert samples == [hashed.sample([0, 700], [9, 9, 30, 20, 1], seed) for seed in range(3)]
    assert all(len(set(sample.nodes)) == len(sample.nodes) for sample in samples)
