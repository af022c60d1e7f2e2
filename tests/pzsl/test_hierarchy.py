import json

import numpy as np
import pytest
from PIL import Image
from toy import UNSEEN, toy_config, toy_rows, write_table, write_toy_config

from graphstore import InputError
from pzsl import Predictor
from pzsl.data.prepare import prepare
from pzsl.evaluation.evaluate import evaluate
from pzsl.hex.building import build_hierarchy
from pzsl.training.train import train

BLANK, BOXES = Image.new("RGB", (50, 50)), [[0, 0, 20, 20], [10, 10, 40, 40]]
OWN = "label,parent,excludes\neat,body care,\nwash.v.01,body care,eat\nride,travel.v.01,\n"


@pytest.fixture(scope="module")
def gaits(wordnet, tmp_path_factory):
    """A helmet is walked or run to at random. Nine in ten strolls to a kettle are called walks."""
    rows = [[str(i), "zebra", "chew", "canoe", "chew.v.01"] for i in range(10)]
    for i in range(10, 410):
        labels = {
            "helmet": ["walk.v.01", "run.v.01"][i % 2],
            "kettle": "walk.v.01" if i % 10 else "stroll.v.01",
            "pizza": "march.v.01",
            "apple": "eat.v.01",
        }
        rows += [[str(i), "zebra", node[:-5], name, node] for name, node in labels.items()]
    rows = [[*row[:4], row[4].replace("stroll.v.01", "amble.v.01")] for row in rows]
    folder = tmp_path_factory.mktemp("gaits")
    return prepare(write_table(folder / "t.tsv", rows), wordnet, folder / "d", unseen=["chew.v.01"])


@pytest.fixture(scope="module")
def hex_run(wordnet, gaits, word_vectors):
    settings = {"steps": 150, "learning_rate": 0.02, "dim": 32, "loss": "hex", "vagueness": 1.0}
    config = toy_config(word_vectors, **settings)
    return train(wordnet.path, gaits.folder, gaits.folder.parent / "run", config)


def answers(model, name, **options):
    found = model.predict(BLANK, BOXES, ["zebra", name], top=100, **options).triplets
    return {each.predicate: each for each in found if each.subject.number == 0}


def test_the_store_gives_the_ancestors_where_seen_predicates_meet(hex_run, gaits):
    assert hex_run.coarse == ["travel.v.01"]
    graph = hex_run.hierarchy.graph(gaits.predicates + hex_run.coarse)
    row = graph.labels.index("amble.v.01")
    implied = {graph.labels[i] for i in np.flatnonzero(graph.implies[row])}
    assert implied == {"amble.v.01", "walk.v.01", "travel.v.01"}
    assert (graph.excludes[row] != graph.implies[row]).all()


def test_the_answer_is_as_specific_as_is_safe(hex_run):
    model = Predictor(hex_run.folder)
    assert [*answers(model, "apple", specific=0.8)] == ["eat.v.01"]
    assert [*answers(model, "kettle", specific=0.8)] == ["amble.v.01"]
    (unsure,) = answers(model, "helmet", specific=0.8).values()
    assert (unsure.predicate, unsure.kind) == ("travel.v.01", "coarse")
    assert "travel.v.01" not in answers(model, "helmet")
    assert evaluate(hex_run)["validation"]["hit@2"] > 70


def test_confident_answers_are_fewer_and_more_often_right(
    wordnet, toy_data, word_vectors, tmp_path
):
    config = toy_config(word_vectors, "default", loss="hex", steps=60, learning_rate=0.02)
    assert not config.calibrate and not config.language_prior
    scores = evaluate(train(wordnet.path, toy_data.folder, tmp_path / "run", config))["specific"]
    assert scores["0.3"]["answered"] > scores["0.8"]["answered"] > 0
    assert 50 < scores["0.3"]["right"] < scores["0.8"]["right"] < 100


def test_with_less_vagueness_a_coarse_label_is_taken_at_its_word(wordnet, gaits, hex_run, tmp_path):
    config = hex_run.config.model_copy(update={"vagueness": 0.5})
    model = Predictor(train(wordnet.path, gaits.folder, tmp_path / "run", config).folder)
    assert [*answers(model, "kettle", specific=0.8)] == ["walk.v.01"]


def test_added_predicates_obey_the_hierarchy_too(hex_run, wordnet):
    model = Predictor(hex_run.folder)
    model.add("travel.v.01", "consume.v.02", "limp.v.01", "tow: pull a car", graph=wordnet.path)
    for names in ["walking"], ["kiss.v.01", "snog.v.01"]:
        with pytest.raises(InputError, match="which the model already has"):
            model.add(*names, graph=wordnet.path)
    model.add("fleeing", "abscond.v.01", graph=wordnet.path)
    for name in "apple", "kettle", "helmet", "canoe":
        chance = {key: each.probability for key, each in answers(model, name).items()}
        assert chance["consume.v.02"] >= chance["eat.v.01"]
        assert chance["travel.v.01"] >= chance["fleeing"] >= chance["abscond.v.01"]
        under = sum(chance[each] for each in ("limp.v.01", "amble.v.01", "march.v.01"))
        assert chance["walk.v.01"] >= under - 1e-9


@pytest.mark.parametrize("loss", ["hex", "logistic"])
def test_the_commands_take_a_users_graph(pzsl, wordnet, toy_data, word_vectors, tmp_path, loss):
    (file := tmp_path / "own.csv").write_text(OWN)
    settings = {"steps": 100, "learning_rate": 0.02, "dim": 32}
    config = write_toy_config(tmp_path / "c.toml", word_vectors, **settings)
    inputs = "--graph", wordnet.path, "--data", toy_data.folder, "--config", config
    command = "train", *inputs, "--out", tmp_path / "run", "--loss", loss, "--hierarchy", file
    pzsl(*command)
    assert json.loads(pzsl("eval", tmp_path / "run", "--json"))["seen"]["hit@1"] > 50
    BLANK.save(tmp_path / "a.png")
    (tmp_path / "b.csv").write_text("x1,y1,x2,y2,name\n0,0,9,9,glove\n5,5,20,20,zebra\n")
    asking = "predict", tmp_path / "run", tmp_path / "a.png", "--boxes", tmp_path / "b.csv"
    assert "| glove #0 | eat.v.01 " in pzsl(*asking, "--specific", 0.5)
    assert pzsl(*asking, "--specific", 1).strip().endswith("and no answer")
    file.write_text(OWN + "kick,body care,\n")
    with pytest.raises(SystemExit, match="another hierarchy"):
        pzsl(*command)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMy labels\r\n\r\nChild;Parent;Excludes\r\nEat;Body  Care\r\n;;\r\n"
        'WASH;"body care";eats\r\nriding;Travel.v.01;\r\n',
        "excludes\tlabel\tparent\n\teat.v.01\tbody_care\neat\twash\n\twash\tbody care\n"
        "NA\tride\ttravel.v.01\n",
    ],
)
def test_a_graph_as_people_save_it(wordnet, toy_data, tmp_path, text):
    (tmp_path / "clean.csv").write_text(OWN)
    (tmp_path / "saved.csv").write_bytes(text.encode())
    clean, saved = (
        build_hierarchy(wordnet, toy_data, str(tmp_path / name), True)
        for name in ("clean.csv", "saved.csv")
    )
    assert saved == clean and clean.coarse == ["body care", "travel.v.01"]
    assert clean.exclusions == [("wash.v.01", "eat.v.01")] and [*clean.phrases] == ["body care"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("eat,ride,\nride,eat,", "own.csv: the hierarchy has a cycle: .*eat.v.01 under ride.v.01"),
        ("eat,ride,\neat,,ride", "own.csv: eat.v.01 can never be on"),
        ("eat,,ride", "own.csv: eat.v.01 excludes ride.v.01, but a training pair has both"),
        ("eat,munge.v.09,", "own.csv: .* has no node munge.v.09"),
        ("sing,perform,", "own.csv: names no predicate of the data"),
        ("eat,eating,", "own.csv: links eat to eating, but both are eat.v.01"),
        ("eat,,ride|wash", "looks like several labels"),
        ("eat,,rdie", "own.csv: rdie is no predicate of the data"),
        ("\n".join(f"eat{'x' * i},eatx{'x' * i}," for i in range(200)), "limit of 100 ancestors"),
        ("eat,,", "own.csv: no label has a parent"),
        ("eat,ride,\n,eat,", "own.csv, line 3: label is empty"),
    ],
)
def test_a_bad_graph_is_refused_before_training(wordnet, word_vectors, tmp_path, rows, cause):
    both = [[f"x{i}", "a", word, "b", f"{word}.v.01"] for i in range(9) for word in ("eat", "ride")]
    table = write_table(tmp_path / "t.tsv", toy_rows() + both)
    data = prepare(table, wordnet, tmp_path / "data", unseen=UNSEEN)
    (tmp_path / "own.csv").write_text(f"label,parent,excludes\n{rows}\n")
    config = toy_config(word_vectors, loss="hex", hierarchy=str(tmp_path / "own.csv"))
    with pytest.raises(InputError, match=cause):
        train(wordnet.path, data.folder, tmp_path / "run", config)
    assert not (tmp_path / "run").exists()


def test_what_a_run_lacks_is_named(toy_run, word_vectors):
    for options, cause in ({"specific": 0.5}, "--loss hex"), ({"describe": True}, "--captions"):
        with pytest.raises(InputError, match=cause):
            Predictor(toy_run.folder).predict(BLANK, BOXES, ["zebra", "apple"], **options)
    with pytest.raises(InputError, match="a hierarchy needs"):
        toy_config(word_vectors, hierarchy="own.csv")
