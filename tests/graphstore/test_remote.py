"""Stores on a real S3 server: SeaweedFS, on loopback."""

import numpy as np
import pytest

import graphstore
from graphstore import InputError, StoreError
from graphstore.storage import lease, publish
from graphstore.storage.location import Location

EDGES = [np.random.default_rng(0).integers(20_000, size=(2, 200_000))]


@pytest.fixture
def url(s3, tmp_path, monkeypatch):
    monkeypatch.setenv("PZSL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(lease, "HEARTBEAT_SECONDS", 0.1)
    monkeypatch.setattr(lease, "LEASE_SECONDS", 1.5)
    return f"s3://graphs/{tmp_path.name}"


@pytest.fixture
def fetched(monkeypatch):
    urls, read = [], Location.read
    monkeypatch.setattr(Location, "read", lambda self: (urls.append(self.url), read(self))[1])
    return lambda: {int(url.rpartition("/")[2]) for url in urls if "/indices/c/" in url}, urls.clear


@pytest.mark.parametrize("compress", [False, True])
def test_a_remote_store_equals_a_local_one(url, tmp_path, compress):
    options = {"num_nodes": 20_000, "names": [f"n{i}" for i in range(20_000)]}
    local = graphstore.build(EDGES, tmp_path / "local", **options)
    remote = graphstore.build(EDGES, url, compress=compress, **options)
    remote.add_features("x", np.arange(20_000))
    assert remote.fingerprint == local.fingerprint
    assert remote.sample([1, 19_999], [5, 5]) == local.sample([1, 19_999], [5, 5])
    assert graphstore.open(url).features("x")[remote.ids(["n777"])].tolist() == [777]
    remote.verify()


def test_a_reader_fetches_only_the_shards_it_needs_and_only_once(url, fetched):
    chunks, forget = fetched
    graph = graphstore.build(EDGES, url, num_nodes=20_000, shards=4)
    assert chunks() == set()
    graph.sample([19_000], [5])
    assert chunks() == {9, 10, 11, 12}  # The last quarter of 200,000 edges, 16,384 to a chunk.
    forget()
    graphstore.open(url, shards=[3]).sample([16_000], [5])
    assert chunks() == set()


def test_a_missing_or_damaged_object_is_named(url, s3):
    graph = graphstore.build(EDGES, url, num_nodes=20_000)
    s3.rm_file(f"{url}/indices/c/0")
    s3.pipe_file(f"{url}/indices/c/11", s3.cat_file(f"{url}/indices/c/10"))
    for seed, chunk in ((0, 0), (19_000, 11)):
        with pytest.raises(StoreError, match=f"{url}/indices/c/{chunk}: "):
            graph.sample([seed], [1])


def test_only_a_store_is_overwritten_and_only_when_asked(url, s3):
    s3.pipe_file(f"{url}/mine/thesis.tex", b"precious")
    with pytest.raises(InputError, match="holds something else"):
        graphstore.build([], f"{url}/mine", num_nodes=1, overwrite=True)
    graphstore.build(EDGES, f"{url}/m", num_nodes=20_000, features={"x": np.zeros(20_000)})
    with pytest.raises(InputError, match="already exists"):
        graphstore.build([], f"{url}/m", num_nodes=1)
    assert graphstore.build([], f"{url}/m", num_nodes=1, overwrite=True).feature_names == []
    assert s3.cat_file(f"{url}/mine/thesis.tex") == b"precious"


def test_a_url_is_no_pattern(url):
    neighbour = graphstore.build(EDGES, f"{url}/g1", num_nodes=20_000)
    for _ in range(2):
        graphstore.build([], f"{url}/g[1]", num_nodes=1, overwrite=True)
    neighbour.verify()


def test_a_broken_upload_opens_as_nothing_and_the_next_build_recovers(url, s3, monkeypatch):
    upload = publish._upload

    def stop_before_the_last_file(folder, *arguments):
        (folder / "zarr.json").unlink()
        upload(folder, *arguments)

    with monkeypatch.context() as patch, pytest.raises(FileNotFoundError):
        patch.setattr(publish, "_upload", stop_before_the_last_file)
        graphstore.build(EDGES, url, num_nodes=20_000)
    assert s3.exists(f"{url}/indices/c/0")
    with pytest.raises(StoreError, match=r"zarr.json"):
        graphstore.open(url)
    graphstore.build([([0], [1])], url, num_nodes=2).verify()
    assert not s3.exists(f"{url}/indices/c/1") and not s3.exists(f"{url}/{lease.LEASE}")


def test_two_uploads_cannot_mix(url):
    with lease.Lease(Location.of(url)), pytest.raises(InputError, match="another process"):
        graphstore.build(EDGES, url, num_nodes=20_000)
