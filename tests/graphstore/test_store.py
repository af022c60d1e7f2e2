import shutil
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import zarr

import graphstore
from graphstore import InputError


@pytest.fixture
def copy(skewed, tmp_path):
    return Path(shutil.copytree(skewed.path, tmp_path / "copy"))


def test_a_store_is_overwritten_only_when_asked(copy):
    edge = [(np.array([0]), np.array([1]))]
    with pytest.raises(InputError, match="already exists"):
        graphstore.build(edge, copy, num_nodes=2)
    with pytest.raises(InputError, match="out of range"):
        graphstore.build(edge, copy, num_nodes=1, overwrite=True)
    graphstore.open(copy).verify()
    assert graphstore.build(edge, copy, num_nodes=2, overwrite=True).num_edges == 1
    assert [path.name for path in copy.parent.iterdir()] == ["copy"]


def test_a_folder_that_is_no_store_is_never_overwritten(tmp_path):
    (tmp_path / "thesis.tex").write_text("precious")
    with pytest.raises(InputError, match="holds something else"):
        graphstore.build([], tmp_path, num_nodes=1, overwrite=True)
    assert (tmp_path / "thesis.tex").read_text() == "precious"


def test_neither_another_zarr_nor_a_part_of_a_store_is_overwritten(copy, tmp_path):
    zarr.create_group(tmp_path / "mine", attributes={"format_version": "0.4"})
    for path in (tmp_path / "mine", copy / "indices"):
        with pytest.raises(InputError, match="holds something else"):
            graphstore.build([], path, num_nodes=1, overwrite=True)


def test_a_handle_does_not_follow_a_replaced_store(copy):
    stale = graphstore.open(copy)
    fresh = graphstore.build([], copy, num_nodes=3000, overwrite=True)
    for use in (lambda: stale.add_features("x", np.zeros(3000)), lambda: deepcopy(stale)):
        with pytest.raises(InputError, match="holds another graph"):
            use()
    assert fresh.feature_names == []


@pytest.mark.parametrize("compress", [False, True])
def test_rows_of_an_awkward_width_get_small_chunks(tmp_path, compress):
    rows = np.random.default_rng(0).integers(256, size=(500, 1433), dtype=np.uint8)
    graph = graphstore.build([], tmp_path, num_nodes=500, features={"x": rows}, compress=compress)
    assert np.array_equal(graph.features("x")[::-1], rows[::-1])
    stored = zarr.open_array(tmp_path / "features/x/values")
    assert stored.nchunks > 10 and np.array_equal(stored[:], rows)


def test_features_are_added_whole_or_not_at_all(copy):
    graph, rows = graphstore.open(copy), np.random.default_rng(0).random((3000, 40), np.float32)
    with pytest.raises(InputError, match="2,999 rows for 3,000 nodes"):
        graph.add_features("x", rows[1:])
    assert graph.feature_names == []
    graph.add_features("x", np.array_split(rows, 7))
    assert np.array_equal(graphstore.open(copy).features("x")[[2999, 0]], rows[[2999, 0]])
    assert np.array_equal(zarr.open_group(copy, mode="r")["features/x/values"][:], rows)
    with pytest.raises(InputError, match="out of range"):
        graph.features("x")[[-1]]


def test_an_open_shard_needs_no_other_shards_files(skewed, copy):
    (copy / "indices/c/0").unlink()
    last = graphstore.open(copy, shards=[3])
    assert np.array_equal(last.neighbors(2000), skewed.neighbors(2000))
    with pytest.raises(InputError, match="shard 0 is not open"):
        last.neighbors(0)


def test_zarrs_own_tools_may_consolidate_a_store(copy, skewed):
    with pytest.warns(UserWarning):
        zarr.consolidate_metadata(copy)
    (copy / "features/Thumbs.db").touch()
    (graph := graphstore.open(copy)).verify()
    assert graph.nbytes == skewed.nbytes


def test_attributes_come_back_as_json_or_are_refused(copy):
    graph, rows = graphstore.open(copy), np.zeros(3000, np.longlong)
    graph.add_features("x", rows, attributes={"classes": {2: "two", 10: "ten"}})
    assert graph.features("x").attributes == {"classes": {"2": "two", "10": "ten"}}
    with pytest.raises(InputError, match="plain JSON"):
        graph.add_features("y", rows, attributes={"mean": np.nan})


def test_many_names_are_found_as_a_few_are(tmp_path, monkeypatch):
    names = [f"é{i * 7 % 9001}" for i in range(9000)]
    graph = graphstore.build([], tmp_path, num_nodes=9000, names=names)
    wanted, expected = (
        [*names[::-5], "", "é", "\ud800", names[4]],
        [*range(8999, 0, -5), -1, -1, -1, 4],
    )
    assert graph.find(wanted).tolist() == expected
    monkeypatch.setattr("graphstore.strings._FEW", 0)
    monkeypatch.setattr("graphstore.strings._NODES_AT_ONCE", 1)
    assert graph.find(wanted).tolist() == expected
