"""What any release wrote opens in every later one. The folders beside this file never change."""

import json
import shutil
from pathlib import Path

import pytest
from format_facts import data_facts, numbers, store_facts
from runs import starts, steps_saved

import graphstore
from cluster import tensor_files
from graphstore.storage import metadata
from pzsl import Predictor
from pzsl.data import dataset
from pzsl.regions import store
from pzsl.training import run
from pzsl.training.train import train

RELEASED = sorted(Path(__file__).parent.glob("v*"))


@pytest.fixture(params=RELEASED, ids=lambda folder: folder.name)
def samples(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "samples")


@pytest.fixture
def facts(samples):
    return json.loads((samples / "facts.json").read_text())


def test_each_version_that_is_written_has_its_samples():
    written = {each.FORMAT_VERSION for each in (metadata, dataset, store, run, tensor_files)}
    assert {f"v{version}" for version in written} <= {folder.name for folder in RELEASED}


@pytest.mark.parametrize("name", ["store.zarr", "compressed.zarr"])
def test_a_store_opens_whole(samples, facts, name):
    assert store_facts(samples / name) == facts["store"]


def test_prepared_data_opens_whole(samples, facts):
    assert data_facts(samples / "data") == facts["data"]


def test_runs_give_the_scores_that_they_gave(samples, facts):
    for name, found in numbers(samples).items():
        assert found == pytest.approx(facts["numbers"][name], rel=0.01, abs=0.01), name


def train_again(samples, name, data):
    """With every input in a new place."""
    moved = dict.fromkeys(["encoder", "name_encoder"], str(samples / "words.txt"))
    moved["language_model"] = str(samples / "language-model")
    config = run.Run.load(samples / name).config.model_copy(update=moved)
    return train(samples / "store.zarr", samples / data, samples / name, config)


def test_an_interrupted_run_resumes(samples):
    folder = train_again(samples, "interrupted", "data-without-regions").folder
    assert [start["step"] for start in starts(folder)] == [0, 10] and steps_saved(folder) == 20


def test_a_finished_run_follows_its_models_and_refuses_others(samples):
    folder = train_again(samples, "finished", "data").folder
    (model := Predictor(folder)).add("orbit: a far circle")
    assert model.predicates["orbit"] == "added" and len(starts(folder)) == 1
    with (samples / "language-model/config.json").open("a") as stream:
        stream.write("\n")
    with pytest.raises(graphstore.InputError, match="is not the language model"):
        Predictor(folder).add("orbit: a far circle")
