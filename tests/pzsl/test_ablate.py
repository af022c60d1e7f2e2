import json
import re
import statistics

import pytest
from scipy import stats
from toy import toy_config, write_toy_config

from graphstore import InputError
from pzsl.ablation.ablate import ablate
from pzsl.ablation.paired import paired_interval
from pzsl.ablation.results import RESULTS
from pzsl.ablation.rows import METHODS, ROWS, row_configs
from pzsl.compute import Compute
from pzsl.data.dataset import Dataset
from pzsl.evaluation.evaluate import evaluate
from pzsl.training.config import Config
from pzsl.training.inputs import Inputs
from pzsl.training.run import Run

HERE = Compute(workers=1)


def test_each_of_the_papers_rows_changes_one_setting():
    base = Config(encoder="glove.txt", name_encoder="glove.txt")
    configs = row_configs(base, [], None)
    changes = {
        ROWS[name].number: {key: value for key, value in config if value != getattr(base, key)}
        for name, config in configs.items()
    }
    assert set(changes) == {*range(1, 16), None} and changes.pop(3) == {}
    assert all(len(each) == 1 for each in changes.values())
    assert [changes[n]["negatives"] for n in range(6, 10)] == [5, 20, 50, 100]
    assert [changes[n]["fanout"] for n in range(10, 14)] == [5, 20, 50, 100]
    assert list(row_configs(base, ["5", "no-graph"], None)) == ["no-graph", "softmax"]
    assert row_configs(Config(fanout=[4, 2]), ["4"], None)["layers-3"].fanout == [4, 2, 2]
    with pytest.raises(InputError, match="no row '17'"):
        row_configs(base, ["17"], None)


def test_an_ablation_runs_on_ray_and_resumes(
    wordnet, toy_data, word_vectors, tmp_path, ray_cluster, pzsl
):
    out, config = tmp_path / "out", write_toy_config(tmp_path / "c.toml", word_vectors)
    places = "--graph", wordnet.path, "--data", toy_data.folder, "--out", out, "--config", config
    command = "ablate", *places, "--splits", 2, "--rows", "1,base,14,literal"
    rows = json.loads(pzsl(*command, "--json"))
    runs = [Run.load(out / f"noise-{split}") for split in range(2)]
    values = [evaluate(run)["seen"]["hit@1"] for run in runs]
    expected = {"mean": statistics.mean(values), "std": statistics.stdev(values)}
    assert rows["noise"]["seen"]["hit@1"] == pytest.approx(expected)
    assert runs[0].fingerprints.data == toy_data.fingerprint != runs[1].fingerprints.data
    base, alone = (Inputs(Run.load(out / f"{name}-0")) for name in ("base", "no-graph"))
    assert (Inputs(runs[0]).name_vectors == base.name_vectors).all()
    assert len(alone.nodes) == len(toy_data.predicates + toy_data.entities) < len(base.nodes)

    (out / "base-1" / RESULTS).unlink()
    untouched = (out / "base-0" / RESULTS).stat().st_mtime_ns
    table = pzsl(*command, "--workers", 1)
    assert (out / "base-1" / RESULTS).exists()
    assert (out / "base-0" / RESULTS).stat().st_mtime_ns == untouched
    assert "14: normal noise" in table and "uniform guessing" in table and "Table 2" not in table
    with pytest.raises(SystemExit, match=r"another steps \(20, not 30\)"):
        pzsl(*command, "--steps", 30)


def test_splits_share_their_region_features_and_give_table_2(pixel_run, wordnet, tmp_path):
    config = pixel_run.config.model_copy(update={"steps": 10})
    ablation = ablate(
        wordnet.path, pixel_run.data, tmp_path, config, splits=2, rows=["3", "6"], compute=HERE
    )
    predicates, triplets = ablation.tables()
    assert [row[0] for row in predicates.rows][:2] == ["3: base", "6: 5 negatives"]
    assert [row[0] for row in triplets.rows] == ["3: base", "uniform guessing"]
    data = Dataset(tmp_path / "data-1")
    chance = 100 * 5 / (len(data.predicates) * len(data.entities) ** 2)
    assert float(triplets.rows[1][1]) == pytest.approx(chance, abs=0.05)
    chunk = "regions/c/0/0"
    assert (data.folder / chunk).samefile(pixel_run.data / chunk)


def test_every_method_learns_and_is_paired_with_the_default(
    wordnet, toy_data, word_vectors, tmp_path, pzsl
):
    # The toy's names and predicates are paired at random, so no language model could help.
    settings = {"steps": 60, "learning_rate": 0.02, "language_prior": 0.0}
    config, baseline = (toy_config(word_vectors, p, **settings) for p in ("default", "paper-short"))
    places = wordnet.path, toy_data.folder, tmp_path / "out"
    rows = [name for name in METHODS if name != "other-encoder"]
    ablation = ablate(*places, config, splits=1, rows=rows, baseline=baseline, compute=HERE)
    scores = {name: each["seen"]["hit@1"]["mean"] for name, each in ablation.as_json().items()}
    # The commonest predicate has under 30% of the pairs, and calibration costs some of the rest.
    assert len(scores) == len(rows) and min(scores.values()) > 40, scores
    areas = [each["area"]["hit@1"]["mean"] for each in ablation.as_json().values()]
    assert areas[0] == pytest.approx(areas[1], rel=1e-3)  # Calibration cannot move it.
    assert [row[0] for row in ablation.tables()[1].rows][2:4] == [
        "paper-short, with embed_words",
        "no graph",
    ]

    file = write_toy_config(tmp_path / "c.toml", word_vectors, preset="default", **settings)
    options = (
        "--graph",
        wordnet.path,
        "--data",
        toy_data.folder,
        "--out",
        places[2],
        "--config",
        file,
    )
    output = pzsl("compare", *options, "--splits", 2, "--rows", "base,frozen", "--workers", 1)
    assert re.search(r"untrained GCN .*[+-][\d.]+ \([+-][\d.]+ to ", output)
    with pytest.raises(SystemExit, match="another study"):
        pzsl("ablate", *options)


def test_a_paired_interval_is_students():
    pairs = [(3, 1), (9, 4), (4, 3.5), (7, 2), (1, 1.5)]
    expected = stats.ttest_rel(*zip(*pairs, strict=True)).confidence_interval()
    assert paired_interval(pairs) == pytest.approx(tuple(expected))


def test_a_diverged_row_is_reported_as_such(wordnet, toy_data, word_vectors, tmp_path):
    config = toy_config(word_vectors, optimizer="sgd", learning_rate=1e20)
    ablation = ablate(
        wordnet.path, toy_data.folder, tmp_path, config, splits=1, rows=["3"], compute=HERE
    )
    assert "diverged" in str(ablation.tables()[0])
