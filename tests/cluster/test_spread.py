import itertools
import os
import signal
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray

import cluster
import graphstore
from graphstore import InputError
from graphstore.sources.closure import closure_edges


@pytest.fixture
def spread(ray_cluster):
    with cluster.Spread(2, gpus=0) as spread:
        yield spread


def test_results_come_in_order_from_several_workers_and_a_killed_one_is_replaced(spread, tmp_path):
    def square(number):
        time.sleep(0.1 * (number % 3))
        if number == 7 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number**2, os.getpid()

    endless = itertools.count()
    squares, processes = zip(*itertools.islice(spread(square, endless), 30), strict=True)
    assert squares == tuple(number**2 for number in range(30))
    assert len(set(processes)) >= 2 and os.getpid() not in processes
    assert (tmp_path / "died").exists() and next(endless) < 40


def test_an_item_that_always_kills_its_worker_ends_the_work(spread):
    with pytest.raises(InputError, match="workers keep dying"):
        list(spread(lambda _: os.kill(os.getpid(), signal.SIGKILL), [0]))


def test_files_built_on_workers_give_the_same_store_and_report(
    spread, tmp_path, capsys, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for part in range(3):
        ends = rng.integers(300 * (part + 1), size=(20_000, 2))
        rows = (f"n{a},n{b},t{a % (part + 2)},{b / 8}\n" for a, b in ends)
        (tmp_path / f"{part}.csv").write_text("# a comment\nsrc,dst,type,weight\n" + "".join(rows))
    (tmp_path / "3.csv").write_text("src,dst,type,weight\n")
    pq.write_table(
        pa.table({"src": ["x"], "dst": ["n1"], "type": ["u"], "weight": [2]}), "4.parquet"
    )
    files, found = [*(f"{part}.csv" for part in range(4)), "4.parquet"], []
    for name, mapper in ("here", map), ("there", spread):
        graph = graphstore.from_files(files, name, reverse=True, spread=mapper)
        report = [line for line in capsys.readouterr().err.splitlines() if " rows" in line]
        found.append((graph.fingerprint, graph.duplicates_merged, graph.shard_bounds, report))
    assert found[0] == found[1] and len(found[0][3]) == 5
    assert sorted(path.name for path in tmp_path.glob(".*")) == []


def test_a_workers_error_names_the_place_and_leaves_no_store(spread, tmp_path):
    (tmp_path / "a.csv").write_text("0,1\n")
    (tmp_path / "b.csv").write_text("0,1\n1,9\n")
    files = sorted(tmp_path.iterdir())
    with pytest.raises(InputError, match=r"b.csv, line 2: column 2 '9' is not an id"):
        graphstore.from_files(files, tmp_path / "g", num_nodes=2, spread=spread)
    assert sorted(tmp_path.iterdir()) == files


def test_a_closure_is_the_same_on_workers(spread):
    src, dst = np.random.default_rng(0).integers(300, size=(2, 500))
    here, there = (list(closure_edges(src, dst, 300, 3, mapper)) for mapper in (map, spread))
    np.testing.assert_equal(there, here)


def test_by_default_there_is_a_worker_for_each_cpu_and_none_sees_a_gpu(ray_cluster):
    with cluster.Spread(gpus=0) as spread:
        assert spread.workers == ray.cluster_resources()["CPU"]
        assert list(spread(os.getenv, ["CUDA_VISIBLE_DEVICES"])) == [""]
