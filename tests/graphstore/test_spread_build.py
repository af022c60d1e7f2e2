"""The sort that clusters use, with each call made on copies of its arguments in this process."""

import os
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphstore
from graphstore import Edges, InputError, Parts
from graphstore.building import keys, shared_runs
from graphstore.cache import cache_folder, scratch_folder


def elsewhere(function, items):
    return map(pickle.loads(pickle.dumps(function)), items)


def from_seed(case):
    seed, size, nodes, typed, weighted = case
    rng = np.random.default_rng(seed)
    src, dst = rng.integers(nodes, size=size), (nodes * rng.random(size) ** 4).astype(int)
    weights = rng.integers(9, size=size) / 4 if weighted else None
    yield Edges(src, dst, rng.integers(3, size=size) if typed else None, weights)


@given(
    sizes=st.lists(st.integers(0, 4000), max_size=5),
    nodes=st.sampled_from([1, 7, 1000]),
    flags=st.tuples(*[st.booleans()] * 4),
)
def test_any_parts_give_the_store_of_one_machine(tmp_path_factory, sizes, nodes, flags):
    (typed, weighted, reverse, banded), folder = flags, tmp_path_factory.mktemp("spread")
    parts = Parts(from_seed, [(i, size, nodes, typed, weighted) for i, size in enumerate(sizes)])
    options = {
        "num_nodes": nodes,
        "edge_types": "abc" * typed,
        "reverse": reverse,
        "memory": 1 << 20,
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shared_runs, "FENCE_STEP", 16)
        patch.setattr(keys, "KEY_BITS", 18 if banded else 64)
        here = graphstore.build(parts, folder / "here", **options)
        there = graphstore.build(parts, folder / "there", spread=elsewhere, **options)
    assert (there.fingerprint, there.duplicates_merged) == (
        here.fingerprint,
        here.duplicates_merged,
    )
    there.verify()


def test_a_caller_may_refill_one_array(tmp_path):
    def chunks():
        ends = np.zeros((2, 1), int)
        for node in range(5):
            ends[:] = node
            yield ends

    def reading_ahead(function, items):
        return elsewhere(function, list(items))

    assert graphstore.build(chunks(), tmp_path, num_nodes=5, spread=reading_ahead).num_edges == 5


def test_parts_must_agree_on_weights(tmp_path):
    chunks = [([0], [1]), Edges([1], [0], weights=[2.0])]
    with pytest.raises(InputError, match="some chunks have weights"):
        graphstore.build(chunks, tmp_path / "g", num_nodes=2, spread=elsewhere)


def test_files_with_no_edges_between_them_are_refused(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("src,dst\n")
    with pytest.raises(InputError, match="holds no edges"):
        graphstore.from_files(tmp_path, tmp_path / ".g", num_nodes=2, spread=elsewhere)


def test_blank_nodes_stay_with_their_files(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.nt").write_text(f"_:x <http://p> <http://{name}> .\n")
    assert graphstore.from_files(tmp_path, tmp_path / ".g", spread=elsewhere).num_nodes == 4


def test_runs_go_to_the_stores_own_bucket_and_are_removed(s3, tmp_path):
    parts, seen = Parts(from_seed, [(i, 9000, 1000, False, True) for i in range(3)]), set()

    def watched(function, items):
        for result in elsewhere(function, items):
            seen.update(s3.find("graphs/spread/.runs"))
            yield result

    there = graphstore.build(parts, "s3://graphs/spread", num_nodes=1000, spread=watched)
    assert there.fingerprint == graphstore.build(parts, tmp_path, num_nodes=1000).fingerprint
    assert len(seen) == 6 and not [name for name in s3.find("graphs/spread") if "/." in name]


def test_a_killed_workers_spill_is_swept_away_and_a_live_ones_is_not():
    abandoned = cache_folder("scratch") / "abandoned"
    abandoned.mkdir()
    with scratch_folder() as live:
        for folder in abandoned, live:
            os.utime(folder, (0, 0))
        with scratch_folder():
            assert live.exists() and not abandoned.exists()
