import itertools
import resource
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphstore
from graphstore import Edges, InputError, StoreError
from graphstore.building import keys, sorter
from graphstore.memory import parse_size

TINY = "512KB"


def contents(graph):
    """(dst, type, src) -> weight, in the order stored."""
    found = {}
    for node in range(graph.num_nodes):
        sources = graph.neighbors(node).tolist()
        types = graph.neighbor_types(node).tolist() if graph.edge_types else [0] * len(sources)
        weights = graph.neighbor_weights(node).tolist() if graph.weighted else [1] * len(sources)
        found |= {(node, t, s): w for s, t, w in zip(sources, types, weights, strict=True)}
    assert len(found) == graph.num_edges
    return found


def random_edges(count, nodes, seed=0):
    rng = np.random.default_rng(seed)
    dst = (nodes * rng.random(count) ** 4).astype(np.int32)
    return Edges(rng.integers(nodes, size=count), dst, *rng.integers(1, 4, size=(2, count)))


def in_chunks(edges, size):
    return (edges.part(slice(start, start + size)) for start in range(0, len(edges.src), size))


def disk_use(folder):
    return sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())


@given(
    size=st.sampled_from([0, 1, 40, 3000]),
    nodes=st.sampled_from([1, 5, 300]),
    order=st.sampled_from(["shuffled", "grouped", "grouped, then not"]),
    typed=st.booleans(),
    weighted=st.booleans(),
    reverse=st.booleans(),
    memory=st.sampled_from(["64KiB", "1GB"]),
    key_bits=st.sampled_from([64, 16]),
)
def test_a_build_equals_a_plain_merge(
    size, nodes, order, typed, weighted, reverse, memory, key_bits
):
    edges = random_edges(size, nodes)
    if order != "shuffled":
        edges = edges.part(np.roll(edges.dst.argsort(), 0 if order == "grouped" else -size // 9))
    expected, given_count = Counter(), 0
    for src, dst, kind, weight in zip(*(column.tolist() for column in edges), strict=True):
        both = [(dst, kind * typed, src), (src, (kind + 4) * typed, dst)]
        for edge in set(both[: 1 + reverse]):
            expected[edge] = expected[edge] + weight if weighted else 1
            given_count += 1
    edges = Edges(*edges[:2], edges.types if typed else None, edges.weights if weighted else None)
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(keys, "KEY_BITS", key_bits)
        options = {"edge_types": list("abcd") * typed, "reverse": reverse, "memory": memory}
        graph = graphstore.build(in_chunks(edges, 333), folder, num_nodes=nodes, **options)
        assert list(contents(graph).items()) == sorted(expected.items())
        assert graph.duplicates_merged == given_count - len(expected)
        graph.verify()


def test_memory_and_order_do_not_change_the_store(tmp_path):
    edges = random_edges(400_000, 5000)
    grouped = edges.part(edges.dst.argsort())
    cases = enumerate(itertools.product([edges, grouped], ["2GB", "8MB"]))
    options = {"num_nodes": 5000, "edge_types": list("abcd")}
    stores = [
        graphstore.build([given], tmp_path / str(i), memory=memory, shards=i + 1, **options)
        for i, (given, memory) in cases
    ]
    assert len({store.fingerprint for store in stores}) == 1


@pytest.mark.parametrize("grouped", [True, False])
def test_only_ungrouped_input_spills(tmp_path, monkeypatch, grouped):
    src, dst = np.random.default_rng(0).integers(2000, size=(2, 100_000))
    spills, spill = [], sorter.Sorter._spill
    monkeypatch.setattr(sorter.Sorter, "_spill", lambda self: spills.append(spill(self)))
    edges = Edges(src, np.sort(dst) if grouped else dst)
    graphstore.build(in_chunks(edges, 777), tmp_path, num_nodes=2000, memory=TINY)
    assert bool(spills) != grouped


@pytest.mark.parametrize("repeats", [1, 5])
def test_peak_disk_is_at_most_three_stores(tmp_path, repeats):
    edges, peaks = Edges(*np.random.default_rng(0).integers(9000, size=(2, 300_000))), []

    def watched():
        for chunk in itertools.chain(*(in_chunks(edges, 20_000) for _ in range(repeats))):
            yield chunk
            peaks.append(disk_use(tmp_path))

    graphstore.build(watched(), tmp_path / "g", num_nodes=9000, memory="4MB")
    assert 1 < max(peaks) / disk_use(tmp_path) <= 3


def test_a_build_too_large_for_the_disk_is_refused_at_once(tmp_path):
    edges = shutil.disk_usage(tmp_path).free
    with pytest.raises(InputError, match=r"needs .* GB of disk"):
        graphstore.build(itertools.repeat(([0], [1])), tmp_path / "g", num_nodes=2, num_edges=edges)
    assert list(tmp_path.iterdir()) == []


def test_shards_are_balanced_by_edges_around_a_hub(tmp_path):
    rng = np.random.default_rng(0)
    hub = np.arange(40_000), np.full(40_000, 0)
    graph = graphstore.build(
        [hub, rng.integers(40_000, size=(2, 60_000))], tmp_path, num_nodes=40_000
    )
    indptr = graph.sample(np.arange(40_000), [-1]).blocks[0].indptr
    sizes = np.bincount(
        np.repeat(range(graph.num_shards), np.diff(graph.shard_bounds)), np.diff(indptr)
    )
    assert sizes == pytest.approx([40_000, 20_000, 20_000, 20_000], rel=0.01)


@pytest.mark.parametrize(
    ("chunk", "message"),
    [
        (([0, 3], [1, 1]), "chunk 1: node id 3 is out of range"),
        ((np.array([-1], np.int32), [1]), "node id -1"),
        ((np.array([2**64 - 1], np.uint64), [1]), "node id 18446744073709551615"),
        (([0.5], [1]), "must be integers"),
        (([0, 1], [1]), "one length"),
        (([0], [1], [0]), "go together"),
        (Edges([0], [1], weights=[1.0]), "unlike the chunks before"),
        (7, "is not"),
    ],
)
def test_a_bad_chunk_is_refused(tmp_path, chunk, message):
    with pytest.raises(InputError, match=message):
        graphstore.build([([0], [1]), chunk], tmp_path / "g", num_nodes=3)
    assert list(tmp_path.iterdir()) == []


def test_names_in_any_order_keep_their_ids(tmp_path):
    names = ["zebra", "007", "NA", "é", "7"]
    graph = graphstore.build([([0], [3])], tmp_path, num_nodes=5, names=names)
    assert graph.ids(names).tolist() == [0, 1, 2, 3, 4]
    assert graph.find(["07", ""]).tolist() == [-1, -1]
    assert graph.names(graph.neighbors(3)) == ["zebra"]


def test_sizes():
    assert list(map(parse_size, ["2GB", "1.5 MiB", "4g", 99])) == [2e9, 1.5 * 2**20, 4e9, 99]


PAUSED_BUILD = """
import sys, numpy as np, graphstore
def chunks():
    yield np.random.default_rng(0).integers(999, size=(2, 50_000))
    print(flush=True)
    sys.stdin.read()
graphstore.build(chunks(), sys.argv[1], num_nodes=999, memory="512KB", overwrite=True)
"""


@pytest.mark.parametrize("replacing", [False, True])
def test_a_running_build_excludes_another_and_a_killed_one_loses_nothing(tmp_path, replacing):
    path, edge = tmp_path / "g", [([0], [1])]
    if replacing:
        graphstore.build(edge, path, num_nodes=2)
    command = [sys.executable, "-c", PAUSED_BUILD, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        with pytest.raises(InputError, match="another process"):
            graphstore.build(edge, path, num_nodes=2, overwrite=True)
        process.kill()
    if replacing:
        graphstore.open(path).verify()
    else:
        with pytest.raises(StoreError):
            graphstore.open(path)
    assert graphstore.build(edge, path, num_nodes=7, overwrite=replacing).num_nodes == 7
    assert list(tmp_path.iterdir()) == [path]


def test_a_kill_between_the_two_renames_gives_the_old_store_back(tmp_path):
    graphstore.build([([0], [1])], tmp_path / ".g.building/old", num_nodes=2)
    with pytest.raises(InputError, match="already exists"):
        graphstore.build([], tmp_path / "g", num_nodes=5)
    assert graphstore.open(tmp_path / "g").num_edges == 1


def test_a_write_that_fails_keeps_the_old_store(tmp_path):
    path, edges = tmp_path / "g", [random_edges(99_000, 9999)[:2]]
    old = graphstore.build(edges, path, num_nodes=9999)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(InputError, match="g: cannot be written"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, limits[1]))
        try:
            graphstore.build(edges, path, num_nodes=10_000, overwrite=True)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert graphstore.open(path).fingerprint == old.fingerprint
    assert list(tmp_path.iterdir()) == [path]
