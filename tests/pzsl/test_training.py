import dataclasses
import json
import shutil
from contextlib import contextmanager
from importlib import metadata

import pytest
import torch
from marks import needs_gpu
from runs import curve, starts, steps_saved, weights
from toy import UNSEEN, toy_config, toy_rows, write_table

import cluster
import workers
from cluster.checkpoint import Checkpoint
from graphstore import InputError
from pzsl.compute import Compute
from pzsl.data.prepare import prepare
from pzsl.data.reading import Reading
from pzsl.evaluation.evaluate import Evaluation, evaluate
from pzsl.model.trained import TrainedModel
from pzsl.training.config import Config, make_config
from pzsl.training.inputs import Inputs
from pzsl.training.objective import step_loss
from pzsl.training.run import CHECKPOINT, MODEL
from pzsl.training.steps import rank_steps
from pzsl.training.train import train

on_cpu = pytest.mark.skipif(torch.cuda.is_available(), reason="only the CPU is bit-exact")


@pytest.fixture
def fit(wordnet, toy_data, word_vectors, tmp_path):
    def run(name="run", data=toy_data, num_workers=1, **settings):
        config = toy_config(word_vectors, **settings)
        places = wordnet.path, data.folder, tmp_path / name
        return train(*places, config, Compute(workers=num_workers), checkpoint_seconds=0)

    return run


@contextmanager
def interrupted_at(last):
    save = Checkpoint.save

    def save_or_stop(checkpoint, step):
        if step > last:
            raise KeyboardInterrupt
        save(checkpoint, step)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "save", save_or_stop)
        yield


@pytest.fixture
def phrase_data(wordnet, toy_data, tmp_path):
    """Nodes, phrases that share a node, and one that is outside the graph."""
    meanings = "phrase,node,definition\neat,ride.v.01,take in food\nwash,,make clean\nzebra,,"
    (tmp_path / "mapping.csv").write_text(meanings)
    table, reading = (
        toy_data.folder.parent / "triplets.tsv",
        Reading(mapping=tmp_path / "mapping.csv"),
    )
    return prepare(table, wordnet, tmp_path / "phrases", reading, unseen=UNSEEN)


def test_labels_outside_the_graph_are_learnt_from_their_text(fit, phrase_data):
    evaluation = Evaluation(fit(data=phrase_data, steps=200, learning_rate=0.01, dim=32))
    assert "zebra" in phrase_data.entities
    for name in "eat", "ride.v.01", "wash":
        is_its = evaluation.seen.labels == phrase_data.predicates.index(name)
        assert evaluation.seen.overall[is_its, 0].mean() > 0.5


def test_a_run_stopped_before_its_export_is_evaluated_and_finished(fit):
    run = fit()
    results, before = evaluate(run), (run.folder / MODEL).stat().st_size
    (run.folder / MODEL).unlink()
    assert evaluate(run) == results
    assert (fit().folder / MODEL).stat().st_size == before and len(starts(run.folder)) == 1


def test_two_ddp_workers_give_one_workers_gradients(fit, wordnet, phrase_data, ray_cluster):
    run = fit(steps=1, precision="float32")
    # An odd batch, one that leaves a rank empty, whole images, and the other loss.
    changes = [{}, {"batch_size": 1, "negatives": 1}, {"batch_unit": "images"}, {"loss": "softmax"}]
    runs = [dataclasses.replace(run, config=run.config.model_copy(update=c)) for c in changes]
    runs.append(fit("with phrases", phrase_data, steps=1, precision="float32"))
    default = fit("default", phrase_data, preset="default", steps=1, precision="float32")
    changes = [{"batch_size": 1}, {"loss": "warp", "labels": "free"}]
    runs += [
        dataclasses.replace(default, config=default.config.model_copy(update=c)) for c in changes
    ]
    runs += default.stages
    settings = {"loss": "hex", "captions": True, "scheduled_sampling": "linear", "steps": 1}
    settings["calibrate"] = True
    worded = fit("worded", preset="default", precision="float32", **settings)
    config = worded.config.model_copy(update={"batch_size": 1, "loss": "logistic"})
    runs += [*worded.stages, dataclasses.replace(worded, config=config)]

    def gradients(sampler, rank):
        found = []
        for inputs in map(Inputs, runs):
            network = inputs.new_network()
            model = rank.distribute(network)
            for step in rank.feed(rank_steps(inputs, sampler, rank, range(3))):
                network.zero_grad()
                step_loss(model, step, rank, inputs.run.config).backward()
                found.append([p.grad.cpu().clone() for p in network.parameters()])
        return found

    alone = gradients(workers.LocalSampler(wordnet), cluster.Rank())
    # Only the two GCNs' last biases have none: they move all scores alike.
    assert sum(gradient.abs().max() < 1e-5 for gradient in alone[0]) == 2
    with workers.SamplerPool(wordnet.path) as pool:
        ranks = cluster.launch(lambda rank: gradients(pool, rank), 2)
    torch.testing.assert_close(ranks, [alone, alone], rtol=1e-4, atol=1e-6)


def test_a_run_resumed_on_two_workers_agrees_with_one_process(fit, ray_cluster):
    settings = {"optimizer": "sgd", "learning_rate": 0.01, "steps": 40, "precision": "float32"}
    with interrupted_at(10):
        fit("ray", **settings)
    on_ray, plain = fit("ray", num_workers=2, **settings).folder, fit("plain", **settings).folder
    torch.testing.assert_close(weights(on_ray), weights(plain), rtol=1e-3, atol=1e-4)
    torch.testing.assert_close(curve(on_ray), curve(plain), rtol=1e-4, atol=0)
    assert [(start["step"], start["workers"]) for start in starts(on_ray)] == [(0, 1), (10, 2)]


@pytest.mark.parametrize("preset", ["paper-short", "default"])
def test_no_unseen_predicate_reaches_training_and_no_pretend_one_its_pilot(
    fit, wordnet, toy_data, preset
):
    run, asked = fit(preset=preset, steps=1), set()

    class Recorder(workers.LocalSampler):
        def map(self, requests):
            for request in requests:
                asked.update(wordnet.names(request.seeds))
                yield wordnet.sample(*request[:3])

    assert len(run.pretend_unseen) == 2 * (preset == "default")
    for stage in run.stages:
        asked.clear()
        list(rank_steps(Inputs(stage), Recorder(wordnet), cluster.Rank(), range(40)))
        held_out = {*UNSEEN, *run.pretend_unseen * stage.is_pilot}
        assert asked == set(toy_data.predicates + toy_data.entities) - held_out


@on_cpu
def test_what_test_images_show_cannot_change_the_weights(fit, wordnet, toy_data, tmp_path):
    test_images = {toy_data.images[i] for i in toy_data.image[toy_data.rows("test")]}
    swap = dict(zip(UNSEEN, UNSEEN[::-1], strict=True))
    rows = [
        [image, "accordion", p, s, swap.get(node, "eat.v.01")]
        if image in test_images
        else [image, s, p, o, node]
        for image, s, p, o, node in toy_rows()
    ]
    other = prepare(write_table(tmp_path / "t.tsv", rows), wordnet, tmp_path / "d", unseen=UNSEEN)
    assert other.fingerprint != toy_data.fingerprint
    torch.testing.assert_close(
        weights(fit("a").folder), weights(fit("b", other).folder), rtol=0, atol=0
    )
    runs = fit("ours", preset="default"), fit("theirs", other, preset="default")
    ours, theirs = (TrainedModel.load(run.folder / MODEL, run.language_model) for run in runs)
    assert ours.unseen_bias == theirs.unseen_bias and ours.unseen_bias.offset
    torch.testing.assert_close(ours.rows, theirs.rows, rtol=0, atol=0)


@on_cpu
@pytest.mark.parametrize("preset", ["paper-short", "default"])
def test_an_interrupted_run_resumes_to_the_same_weights_and_curve(fit, preset):
    with interrupted_at(10):
        fit("resumed", preset=preset, steps=30)
    runs = [fit(name, preset=preset, steps=30) for name in ("resumed", "whole")]
    assert evaluate(runs[0]) == evaluate(runs[1])
    for resumed, whole in zip(
        *([stage.folder for stage in run.stages] for run in runs), strict=True
    ):
        torch.testing.assert_close(weights(resumed), weights(whole), rtol=0, atol=0)
        assert curve(resumed) == curve(whole) and [step for step, _ in curve(whole)] == [10, 20, 30]


def test_a_run_records_its_versions_and_its_waiting(fit):
    folder = fit().folder
    (start,) = starts(folder)
    assert start["versions"]["torch"] == metadata.version("torch") and start["versions"]["code"]
    assert all(0 < share < 1 for _, share in curve(folder, "waiting"))
    assert curve(folder, "learning_rate")[-1] == (20, pytest.approx(1e-5))


def test_a_run_folder_refuses_other_settings_and_other_data(fit, wordnet, tmp_path):
    before = weights(fit().folder)
    with pytest.raises(InputError, match=r"another seed \(0, not 1\)"):
        fit(seed=1)
    table = write_table(tmp_path / "t.tsv", toy_rows()[:-1])
    with pytest.raises(InputError, match="another data fingerprint"):
        fit(data=prepare(table, wordnet, tmp_path / "d", unseen=UNSEEN))
    torch.testing.assert_close(weights(fit().folder), before, rtol=0, atol=0)


def test_a_diverged_run_stops_and_saves_nothing(fit, tmp_path):
    with pytest.raises(InputError, match="diverged by step 10"):
        fit(optimizer="sgd", learning_rate=1e20)
    assert not (tmp_path / "run" / CHECKPOINT).exists()


def test_a_run_that_diverges_later_keeps_its_last_good_checkpoint(fit, tmp_path, monkeypatch):
    monkeypatch.setattr(Config, "rate_at", lambda _, step: 1e20 if step >= 22 else 0.01)
    with pytest.raises(InputError, match="diverged by step 30"):
        fit(optimizer="sgd", steps=50)
    assert steps_saved(tmp_path / "run") == 20
    assert all(tensor.isfinite().all() for tensor in weights(tmp_path / "run")[0].values())


def test_mixed_precision_follows_the_float32_curve(fit):
    mixed, full = (curve(fit(kind, precision=kind).folder) for kind in ("bfloat16", "float32"))
    assert mixed != full
    torch.testing.assert_close(mixed, full, rtol=0.03, atol=0)


@needs_gpu
def test_a_gpu_trains_in_mixed_precision_by_default(fit):
    (start,) = starts(fit().folder)
    assert start["device"] != "cpu"
    assert (start["precision"] == "bfloat16") == torch.cuda.is_bf16_supported(False)


def test_a_url_is_refused_as_a_run_folder(pzsl, capsys):
    with pytest.raises(SystemExit):
        pzsl("train", "--graph", "g", "--data", "d", "--out", "s3://bucket/run")
    assert "s3://bucket/run: only stores may be at a URL" in capsys.readouterr().err


def test_a_model_learns_and_is_evaluated(toy_run, pzsl, wordnet, toy_data, tmp_path):
    run = toy_run
    results = json.loads(pzsl("eval", run.folder, "--json"))
    assert results["seen"]["hit@1"] > 60
    assert "entities" not in results
    assert "test-frequency oracle" in pzsl("eval", run.folder)
    assert wordnet.feature_names == ["usage"]

    moved = shutil.copytree(toy_data.folder, tmp_path / "moved")
    assert json.loads(pzsl("eval", run.folder, "--json", "--data", moved)) == results
    prepare(
        toy_data.folder.parent / "triplets.tsv", wordnet, moved, unseen=["chew"], overwrite=True
    )
    with pytest.raises(SystemExit, match="does not hold the data"):
        pzsl("eval", run.folder, "--data", moved)


def test_a_fanout_for_each_edge_type_trains_and_is_evaluated(fit, pzsl, wordnet, tmp_path):
    fanout = [{"hypernym": 1, "shared_lemma": 2}, {"hypernym": 1}]
    run = fit(steps=200, learning_rate=0.01, dim=32, fanout=fanout)
    assert json.loads(pzsl("eval", run.folder, "--json"))["seen"]["hit@1"] > 60
    assert len(Inputs(run).nodes) < len(Inputs(fit("all", steps=1)).nodes) / 2
    with pytest.raises(InputError, match="no edge type '1'"):
        fit("other", fanout={"1": 5})
    assert not (tmp_path / "other").exists()


@pytest.mark.parametrize(
    ("fanout", "message"), [("[{1 = -5}, 2]", "fanout: give a count"), ("[3]", "must list 2 hops")]
)
def test_a_bad_fanout_in_a_settings_file_is_explained(tmp_path, fanout, message):
    (tmp_path / "c.toml").write_text(f"fanout = {fanout}")
    with pytest.raises(InputError, match=f"c.toml: .*{message}"):
        make_config("paper-short", file=tmp_path / "c.toml")
