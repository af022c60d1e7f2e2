import contextlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import graphstore
from graphstore import StoreError
from graphstore.storage import reader

NODES = 500


def make(path, seed=0, **options):
    rng = np.random.default_rng(seed)
    edges = *rng.integers(NODES, size=(2, 40_000)), rng.integers(2, size=40_000), rng.random(40_000)
    rows = np.ma.array(rng.random((NODES, 3)), mask=np.arange(3 * NODES) < 3)
    names = [f"n{i}" for i in range(NODES)]
    options |= {"names": names, "texts": names, "features": {"x": rows}, "edge_types": ["a", "b"]}
    return Path(graphstore.build([edges], path, num_nodes=NODES, **options).path)


def files_of(store):
    return sorted(file for file in store.rglob("*") if file.is_file())


@pytest.fixture
def as_if_large(monkeypatch):
    """Large arrays get only a glance when they are opened."""
    monkeypatch.setattr(reader, "CHECK_WHOLE_BYTES", 0)


@pytest.mark.parametrize("compress", [False, True])
def test_verify_finds_a_flipped_bit_in_any_file(tmp_path, as_if_large, compress):
    store, rng = make(tmp_path, compress=compress), np.random.default_rng(0)
    for file in files_of(store):
        good = file.read_bytes()
        for place in [0, len(good) - 1, *rng.integers(len(good), size=4)]:
            bad = bytearray(good)
            bad[place] ^= 1 << rng.integers(8)
            file.write_bytes(bad)
            with pytest.raises(StoreError, match=str(file)):
                graphstore.open(store).verify()
        file.write_bytes(good)
    graphstore.open(store).verify()


def read_everything(store):
    graph = graphstore.open(store)
    for node in range(NODES):
        graph.neighbors(node, "a"), graph.neighbor_weights(node), graph.ids([f"n{node}"])
    graph.texts(np.arange(NODES)), graph.features("x")[1:], graph.sample(np.arange(NODES), [5, -1])


@pytest.mark.parametrize("damage", ["missing", "short", "foreign"])
def test_any_missing_short_or_foreign_file_is_named_when_read(tmp_path, as_if_large, damage):
    store, other = make(tmp_path / "store"), make(tmp_path / "other", seed=1)
    for file in files_of(store):
        good, foreign = file.read_bytes(), (other / file.relative_to(store)).read_bytes()
        # That one file only makes `features` a Zarr group.
        if file == store / "features/zarr.json" or (damage == "foreign" and foreign == good):
            continue
        file.unlink()
        if damage != "missing":
            file.write_bytes(good[:-1] if damage == "short" else foreign)
        # Foreign metadata of a group shows as a mismatch with its arrays.
        is_group = file.name == "zarr.json" and not (file.parent / "c").exists()
        with pytest.raises(StoreError, match=str(file.parent if is_group else file)):
            read_everything(store)
        file.write_bytes(good)


def test_a_small_store_is_checked_whole_when_opened(tmp_path):
    store = make(tmp_path)
    np.memmap(store / "indices/c/1", np.uint32, "r+")[5000] ^= 1
    with pytest.raises(StoreError, match="indices/c/1"):
        graphstore.open(store)


@pytest.mark.parametrize("array", ["indptr", "indices", "names_offsets", "names_order"])
def test_wild_values_give_errors_and_never_a_crash(tmp_path, as_if_large, array):
    whole, rng, errors = make(tmp_path / "whole"), np.random.default_rng(0), 0
    for trial in range(8):
        store = Path(shutil.copytree(whole, tmp_path / str(trial)))
        data = np.memmap(store / array / "c/0", np.uint8, "r+")
        data[rng.integers(600, len(data) - 600, size=20)] = rng.integers(256, size=20)
        for read in (read_everything, lambda s: graphstore.open(s).sample(np.arange(NODES), [-1])):
            with contextlib.suppress(graphstore.InputError):
                errors += 1
                read(store)
                errors -= 1
    assert errors == (16 if array.startswith("ind") else 8)


def test_a_damaged_copy_in_the_cache_is_found_and_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("PZSL_CACHE", str(tmp_path / "cache"))
    store = make(tmp_path / "store", compress=True)
    expected = graphstore.open(store).sample(np.arange(NODES), [-1])
    np.memmap(next(tmp_path.glob("cache/chunks/*/1")), np.uint32, "r+")[5000] ^= 1
    with pytest.raises(StoreError, match="cache/chunks"):
        graphstore.open(store).verify()
    assert graphstore.open(store).sample(np.arange(NODES), [-1]) == expected


def test_a_newer_format_is_refused(tmp_path):
    file = make(tmp_path) / "zarr.json"
    document = json.loads(file.read_text())
    document["attributes"]["format_version"] += 1
    file.write_text(json.dumps(document))
    with pytest.raises(StoreError, match="version 2 is newer"):
        graphstore.open(tmp_path)
