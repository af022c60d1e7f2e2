import os
import shutil
import sys
from pathlib import Path

import fsspec
import numpy as np
import pytest
import reference
from hypothesis import settings
from s3_server import s3_server

import cluster
import graphstore
from cluster.process import environment
from graphstore.sources.wordnet import build_wordnet
from pzsl.cli import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests start with no cached vectors, and never join the developer's own cluster."""
    from graphstore.cache import cache_folder

    cache = tmp_path_factory.mktemp("cache")
    (cache / "wordnet").symlink_to(cache_folder("wordnet"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PZSL_CACHE", str(cache))
        patch.setenv("RAY_worker_niceness", "0")  # Or other tests starve Ray's workers.
        patch.delenv("RAY_ADDRESS", raising=False)
        yield


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("PZSL_TEST_DATA"):
        pytest.skip("PZSL_TEST_DATA does not name the folder of public datasets")
    return Path(os.environ["PZSL_TEST_DATA"])


@pytest.fixture(scope="session")
def ray_cluster():
    with cluster.connect():
        yield


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """A filesystem with the bucket `graphs`."""
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS's `weed` is not on the PATH")
    with s3_server(tmp_path_factory.mktemp("s3")) as settings, environment(settings):
        fsspec.get_filesystem_class("s3").clear_instance_cache()
        filesystem = fsspec.filesystem("s3", use_listings_cache=False)
        filesystem.mkdir("graphs")
        yield filesystem


@pytest.fixture(scope="session")
def wordnet(tmp_path_factory):
    return build_wordnet(tmp_path_factory.mktemp("wordnet") / "store")


@pytest.fixture(scope="session")
def skewed(tmp_path_factory):
    """Hubs, isolated nodes and self-loops, over several chunk files."""
    rng = np.random.default_rng(0)
    src, dst = rng.integers(3000, size=80_000), (2900 * rng.random(80_000) ** 3).astype(int)
    return graphstore.build([(src, dst)], tmp_path_factory.mktemp("skewed") / "g", num_nodes=3000)


@pytest.fixture(scope="session")
def varied_edges():
    return reference.varied_edges()


@pytest.fixture(scope="session")
def varied(tmp_path_factory, varied_edges):
    """Typed and weighted, with features of an awkward width."""
    rng = np.random.default_rng(0)
    features = {"vector": rng.random((5000, 3)).astype(np.float16), "label": np.arange(5000) % 7}
    folder = tmp_path_factory.mktemp("varied") / "g"
    return reference.build(folder, varied_edges, 5000, features=features)


@pytest.fixture
def pzsl(capsys, monkeypatch):
    """Runs the command in this process, and returns its output. A failure raises SystemExit."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["pzsl", *map(str, arguments)])
        try:
            main()
        except SystemExit as stop:
            if stop.code:
                raise
        return capsys.readouterr().out

    return run
