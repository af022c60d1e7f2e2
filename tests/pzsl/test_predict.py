import json
import math
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms.functional import to_tensor
from toy import toy_config

from graphstore import InputError
from pzsl import Predictor
from pzsl.data.images import read_image
from pzsl.data.prepare import prepare
from pzsl.data.reading import Reading
from pzsl.evaluation.evaluate import Evaluation
from pzsl.prediction.finder import Finder
from pzsl.prediction.given_boxes import read_boxes
from pzsl.regions.backbone import Backbone
from pzsl.regions.model import RegionModel
from pzsl.training.train import train

BOXES = [[10, 20, 40, 80], [0, 50, 60, 90]]
BLANK = Image.new("RGB", (100, 100))


def probabilities(prediction):
    """Of the first box as the subject."""
    return {t.predicate: t.probability for t in prediction.triplets if t.subject.number == 0}


def test_a_prediction_is_what_evaluation_scores(pixel_run):
    evaluation = Evaluation(pixel_run)
    data, row = evaluation.dataset, evaluation.unseen_rows[0]
    photo = pixel_run.data.parent / data.images[data.image[row]]
    found = Predictor(pixel_run.folder).predict(photo, data.boxes[row], top=1000)
    predicates, entities = (torch.tensor(s[0]).softmax(-1) for s in evaluation.scores([row]))
    expected = dict(zip(data.predicates, predicates.tolist(), strict=True))
    assert probabilities(found) == pytest.approx(expected, rel=0.02)
    assert [each.name for each in found.entities] == [data.entities[i] for i in entities.argmax(1)]
    scores, best = [each.score for each in found.triplets], found.triplets[0]
    assert scores == sorted(scores, reverse=True) and len(scores) == 2 * len(data.predicates)
    product = best.subject.confidence * best.probability * best.object.confidence
    assert math.exp(best.score) == pytest.approx(product, rel=1e-4)


def test_a_copied_run_needs_no_data_store_hub_or_ray(pixel_run, tmp_path, monkeypatch):
    run = shutil.copytree(pixel_run.folder, tmp_path / "my run")
    record = json.loads((run / "run.json").read_text()) | {"graph": "gone", "data": "gone"}
    record["config"]["encoder"] = "gone.txt"
    (run / "run.json").write_text(json.dumps(record))
    (tmp_path / "boxes.json").write_text(json.dumps(BOXES))
    photo = pixel_run.data.parent / "0000.png"
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    without_ray = "import sys; sys.modules['ray'] = None; from pzsl.cli import main; main()"
    options = "--boxes", "boxes.json", "--json", "--draw", "drawn.png"
    command = sys.executable, "-c", without_ray, "predict", run, photo, *options
    output = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout
    (found,), expected = json.loads(output)["images"], Predictor(run).predict(photo, BOXES)
    assert [t["predicate"] for t in found["triplets"]] == [t.predicate for t in expected.triplets]
    assert Image.open(tmp_path / "drawn.png").width > 1000


def test_a_model_of_names_goes_by_the_names(toy_run):
    model = Predictor(toy_run.folder)
    for name, predicate in ("Kettle", "wear.v.01"), ("Braeburn apple", "ride.v.01"):
        found = probabilities(model.predict(BLANK, BOXES, ["zebra", name]))
        assert max(found, key=found.get) == predicate
    with pytest.raises(InputError, match="box #1 needs a name"):
        model.predict(BLANK, BOXES, ["zebra", ""])
    assert model.predict(BLANK, BOXES[:1], ["zebra"]).triplets == []


def test_each_zero_shot_answer_names_the_seen_predicates_that_carried_it(default_run, wordnet):
    model = Predictor(default_run.folder)
    model.predicates = {
        name.replace("wear", "worn"): kind for name, kind in model.predicates.items()
    }
    model.add("wear.v.01", graph=wordnet)
    found = model.predict(BLANK, BOXES, ["zebra", "kettle"], top=100)
    assert set(found.reasons) == {each for each in found.triplets if each.kind != "seen"}
    (twin,) = (t for t in found.triplets if t.kind == "added" and t.subject.number == 0)
    assert found.reasons[twin]["wear.v.01"] > 0.8 and "added, near wear.v.01" in str(found)
    assert found.as_json()["triplets"][found.triplets.index(twin)]["reasons"] == found.reasons[twin]


def renamed(model, last):
    """Frees the name of the last predicate, so that it can be added again."""
    model.predicates["held out"] = model.predicates.pop(last)
    return model


@pytest.mark.parametrize("name", ["Drag.v.01", "dragging"])
@pytest.mark.parametrize("run", ["toy_run", "default_run"])
def test_an_added_synset_scores_as_if_it_had_been_held_out(request, run, wordnet, name):
    model = renamed(Predictor(request.getfixturevalue(run).folder), "drag.v.01")
    model.add(name, graph=wordnet.path)
    found = probabilities(model.predict(BLANK, BOXES, ["zebra", "apple"], among="unseen"))
    assert found[name.lower()] == pytest.approx(found["held out"], rel=1e-4)
    assert found[name.lower()] != pytest.approx(found["chew.v.01"], rel=1e-3)


def test_two_words_for_one_node_score_alike(default_run, wordnet):
    model = Predictor(default_run.folder)
    model.add("gallop", "sing.v.01", "galloping", graph=wordnet.path)
    found = probabilities(model.predict(BLANK, BOXES, ["zebra", "apple"], among="added"))
    assert found["gallop"] == pytest.approx(found["galloping"])
    assert found["gallop"] != pytest.approx(found["sing.v.01"])


def test_an_added_phrase_scores_as_if_it_had_been_held_out(
    wordnet, toy_data, word_vectors, tmp_path
):
    (tmp_path / "m.csv").write_text("phrase,definition\ndrag,pull against a resistance")
    table, reading = toy_data.folder.parent / "triplets.tsv", Reading(mapping=tmp_path / "m.csv")
    data = prepare(table, wordnet, tmp_path / "data", reading, unseen=["chew", "drag"])
    model = Predictor(
        train(wordnet.path, data.folder, tmp_path / "run", toy_config(word_vectors)).folder
    )
    renamed(model, "drag").add("drag: pull against a resistance")
    found = probabilities(model.predict(BLANK, BOXES, ["zebra", "apple"]))
    assert found["drag"] == pytest.approx(found["held out"], rel=1e-4)
    assert found["drag"] != pytest.approx(found["chew.v.01"], rel=1e-2)


def test_what_cannot_be_added_is_named(toy_run, wordnet, skewed):
    model = Predictor(toy_run.folder)
    for text, graph, message in [
        ("lick.v.02", None, "needs the store"),
        ("lick.v.99", wordnet, "is not in"),
        ("eat.v.01", wordnet, "already one of"),
        ("7", skewed, "is not the graph that"),
    ]:
        with pytest.raises(InputError, match=message):
            model.add(text, graph=graph)


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ([[0, 0, 9, 9], [50, 50, 20, 20]], "box #1 is empty"),
        ([[0, 0, 9, 9], [100, 0, 120, 9]], "box #1 lies outside"),
        ([[0, 0, 9, math.nan]], "box #0 is not made of numbers"),
        ([[0.1, 0.1, 0.5, 0.9]], "fractions"),
        ([[0, 0, 9]], "four numbers"),
        ([[0, 0, 9, 9]] * 201, "the most is 200"),
    ],
)
def test_bad_boxes_are_named(toy_run, boxes, message):
    with pytest.raises(InputError, match=message):
        Predictor(toy_run.folder).predict(BLANK, boxes)


def test_boxes_find_their_images(tmp_path):
    file, images = tmp_path / "b.csv", [tmp_path / "a.jpg", tmp_path / "b.jpg"]
    file.write_text("Boxes\nFile name;Label;X;Y;Width;Height\nb;dog;1;2;3;4\na.jpg;;5;6;7;8")
    assert read_boxes(file, images, None) == [
        [("a.jpg", (5, 6, 12, 14), "")],
        [("b", (1, 2, 4, 6), "dog")],
    ]
    with pytest.raises(InputError, match=r"has no box for .*c.jpg"):
        read_boxes(file, [tmp_path / "c.jpg"], None)
    with pytest.raises(InputError, match=r"b could be .*b.jpg or .*b.png"):
        read_boxes(file, [*images, tmp_path / "b.png"], None)


def test_the_command_prints_a_table_and_replaces_no_file(toy_run, wordnet, pzsl, tmp_path):
    BLANK.save(tmp_path / "a.png")
    names = ["zebra", "$x^$ | apple \x1b[2J"]
    records = [{"name": name, "box": box} for name, box in zip(names, BOXES, strict=True)]
    (tmp_path / "b.json").write_text(json.dumps(records))
    command = "predict", toy_run.folder, tmp_path / "a.png", "--boxes", tmp_path / "b.json"
    added = "--add", "lick.v.02", "--graph", wordnet.path, "--among", "added"
    table = pzsl(*command, *added, "--draw", tmp_path / "drawn")
    assert table.count("lick.v.02") == 2 and "\x1b" not in table
    for place, message in ("drawn", "already exists"), ("a.png", "is one of the images"):
        with pytest.raises(SystemExit, match=message):
            pzsl(*command, "--draw", tmp_path / place)


def test_a_corrupt_image_costs_no_other_its_result(pixel_run, pzsl, tmp_path, capsys):
    (tmp_path / "0001.png").write_text("corrupt")
    corners = [dict(zip(["xmin", "ymin", "xmax", "ymax"], box, strict=True)) for box in BOXES]
    records = [{"image_path": f"000{n}.png", "box": box} for n in (0, 1) for box in corners]
    (tmp_path / "b.json").write_text(json.dumps(records))
    images = tmp_path / "0001.png", pixel_run.data.parent / "0000.png"
    with pytest.raises(SystemExit, match=r"0001.png: cannot be read"):
        pzsl("predict", pixel_run.folder, *images, "--boxes", tmp_path / "b.json", "--json")
    (found,) = json.loads(capsys.readouterr().out)["images"]
    assert [each["box"] for each in found["entities"]] == BOXES


def test_a_faster_rcnn_finds_the_boxes_that_torchvision_would(seeded_detector, pixel_run):
    (model, weights), image = seeded_detector, read_image(pixel_run.data.parent / "0000.png")
    with torch.no_grad():
        (expected,) = model.eval()([to_tensor(image)])
    finder = Finder(None, RegionModel(Backbone(weights=weights, short_side=64)))
    boxes, _, confidences = finder.find(image, 0.01)
    np.testing.assert_allclose(confidences[0], expected["scores"][0], rtol=1e-2)
    assert (np.abs(expected["boxes"].numpy() - boxes[0]).max(axis=1) < 0.5).any()


def test_the_default_detector_finds_the_people_in_a_real_photo(pixel_run, real_data):
    vrd = real_data / "vrd"
    photo = vrd / "images" / "205164508_5759e0151e_b.jpg"
    found = Predictor(pixel_run.folder).predict(photo)
    assert "person" in {each.name for each in found.entities} and found.triplets
    assert all(0.7 <= each.confidence < 1 for each in found.entities)
