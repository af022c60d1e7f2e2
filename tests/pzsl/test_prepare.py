import json
import shutil
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from toy import UNSEEN, toy_rows, write_table

from graphstore import InputError
from pzsl.data import synsets
from pzsl.data.dataset import SPLITS, Dataset
from pzsl.data.entities import cluster_entities, hypernyms_above
from pzsl.data.merging import merged_boxes
from pzsl.data.nodes import node_named
from pzsl.data.prepare import LONG_TAIL, prepare
from pzsl.data.reading import Reading
from pzsl.data.split import choose_unseen
from pzsl.data.triplet_file import TRIPLETS


@pytest.mark.parametrize(
    ("phrase", "synset"),
    [
        ("parked on", "park.v.01"),
        ("is holding", "hold.v.02"),
        ("has", "have.v.01"),
        ("on the left of", "left.r.01"),
        ("on bottom of", "below.r.01"),
        ("off", "away.r.01"),
        ("full of", "full.a.01"),
        ("made of", "make.v.01"),
        ("taller than", "tall.a.01"),
        ("qqq", None),
    ],
)
def test_predicate_synsets(phrase, synset):
    assert synsets.predicate_synset(phrase) == synset


@pytest.mark.parametrize(
    ("name", "synset"),
    [
        ("men", "man.n.01"),
        ("a red traffic light", "traffic_light.n.01"),
        ("bird with worms", "bird.n.01"),
        ("glasses", "spectacles.n.01"),
        ("123", None),
    ],
)
def test_entity_synsets(name, synset):
    assert synsets.entity_synset(name) == synset


def test_a_synset_goes_by_any_of_its_words(wordnet):
    names = "Kiss.v.01", "kiss.v.09", "kiss.v.0", "kiss"
    assert [node_named(wordnet, name) for name in names] == ["snog.v.01", None, None, None]


def test_the_word_tables_name_real_synsets(wordnet):
    assert (
        wordnet.find([*synsets._PREPOSITIONS.values(), *synsets._IN_PHOTOS.values()]) >= 0
    ).all()


def test_rare_entities_join_their_nearest_kept_hypernym(wordnet):
    counts = Counter({"dog.n.01": 9, "corgi.n.01": 1, "car.n.01": 9, "cab.n.03": 2, "eat.v.01": 1})
    assert cluster_entities(hypernyms_above(wordnet, counts), counts, 2) == {
        "dog.n.01": "dog.n.01",
        "corgi.n.01": "dog.n.01",
        "car.n.01": "car.n.01",
        "cab.n.03": "car.n.01",
        "eat.v.01": None,
    }


def test_no_seed_mixes_the_development_and_test_pools():
    counts = Counter({f"p{count}": count for count in range(1, 400, 3)})
    development, test = (
        {name for seed in range(80) for name in choose_unseen(counts, seed, pool)}
        for pool in ("development", "test")
    )
    assert not development & test
    assert development | test == {name for name, count in counts.items() if 10 <= count <= 300}


def test_row_order_and_duplicates_change_nothing(wordnet, toy_data, tmp_path):
    table = write_table(tmp_path / "t.tsv", toy_rows()[::-1] + toy_rows()[:9])
    again = prepare(table, wordnet, tmp_path / "data", unseen=["Chew", "drag"])
    assert again.fingerprint == toy_data.fingerprint
    assert again.manifest["dropped"]["duplicate"] == toy_data.manifest["dropped"]["duplicate"] + 9
    with pytest.raises(InputError, match="already exists"):
        prepare(table, wordnet, tmp_path / "data", unseen=UNSEEN)
    with (again.folder / TRIPLETS).open("ab") as file:
        file.write(b"x")
    with pytest.raises(InputError, match=r"triplets.parquet: damaged"):
        Dataset(again.folder)


def test_overwriting_never_takes_the_users_own_files(wordnet, toy_data, tmp_path):
    table = write_table(shutil.copytree(toy_data.folder, tmp_path / "data") / "t.tsv", toy_rows())
    with pytest.raises(InputError, match=r"t.tsv: would be lost"):
        prepare(table, wordnet, table.parent, unseen=UNSEEN, overwrite=True)


def test_one_image_under_two_names_is_refused(wordnet, tmp_path):
    table = write_table(tmp_path / "t.tsv", [*toy_rows(), ["2.JPG", *toy_rows()[0][1:]]])
    with pytest.raises(InputError, match=r"both 2 and 2.JPG"):
        prepare(table, wordnet, tmp_path / "data", unseen=UNSEEN)


def accounted_for(data):
    dropped = data.manifest["dropped"] | data.manifest["dropped_by_split"]
    return sum(len(data.rows(split)) for split in SPLITS) + sum(dropped.values())


def test_the_split_of_real_visual_genome_triplets(wordnet, real_data, tmp_path):
    data = prepare(real_data / "vg-triplets/triplets.tsv", wordnet, tmp_path / "data")
    assert accounted_for(data) == 67_512
    assert data.manifest["dropped"]["predicate has no synset"] == 67_512 - 58_421
    assert (len(data.predicates) - data.num_seen, len(data.entities)) == (47, 96)
    counts = data.counts("test")[data.num_seen :]
    assert counts.min() >= 10 and counts.max() <= 300
    with_unseen = set(data.image[data.predicate >= data.num_seen])
    assert set(data.image[data.rows("test")]) == with_unseen
    assert not with_unseen & set(data.image[data.rows("train")])
    assert set(data.predicate[data.rows("train")]) == set(range(data.num_seen))


@pytest.mark.parametrize("version", ["v1.2", "v1.4"])
@pytest.mark.parametrize("vocabulary", ["synsets", "phrases"])
def test_the_official_visual_genome_files(wordnet, real_data, tmp_path, version, vocabulary):
    source = real_data / "vg-sample" / version
    data = prepare(source, wordnet, tmp_path / "data", Reading(vocabulary=vocabulary))
    assert accounted_for(data) == 2615
    assert data.manifest["merged_boxes"] > 100
    assert (data.boxes[:, 0] != data.boxes[:, 1]).any(axis=1).all()
    assert {"synsets": "along.r.01", "phrases": "on"}[vocabulary] in data.predicates
    assert Image.open(data.folder / LONG_TAIL).width > 500


@pytest.mark.parametrize(
    ("name", "total", "classes"), [("hico-det", 33_405, 116), ("vrd", 37_993, 70)]
)
def test_curated_vocabularies_keep_every_predicate(
    wordnet, real_data, tmp_path, name, total, classes
):
    data = prepare(real_data / name, wordnet, tmp_path / "data")
    assert (accounted_for(data), len(data.triplets.predicates)) == (total, classes)
    assert data.predicate_phrases["sit on"].node == "sit.v.01"


@pytest.mark.parametrize(
    ("other", "same_name", "merges"),
    [
        ([0, 0, 100, 91], False, True),
        ([0, 0, 100, 90], False, False),
        ([0, 20, 100, 110], True, True),
        ([0, 40, 100, 110], True, False),
        ([5, 5, 10, 10], True, True),
        ([5, 5, 10, 10], False, False),
    ],
)
def test_which_boxes_merge(other, same_name, merges):
    large = [0, 0, 100, 100]
    boxes, names = np.array([other, large, other], np.float32), np.array([0, 1 - same_name, 0])
    merged = merged_boxes(np.array([0, 0, 1]), names, boxes, nested=True)
    assert merged.tolist() == [large if merges else other, large, other]


def test_merging_ignores_order_and_never_creeps():
    rng = np.random.default_rng(0)
    boxes = np.array([[x, 0, x + 100, 100] for x in range(0, 400, 4)], np.float32)
    zeros, order = np.zeros(100, int), rng.permutation(100)
    merged = merged_boxes(zeros, zeros, boxes, True)
    assert 0 < np.abs(merged - boxes).max() < 25
    assert np.array_equal(merged_boxes(zeros, zeros, boxes[order], True), merged[order])


def test_hico_det_merges_no_person_into_the_one_behind(wordnet, tmp_path):
    large, redrawn, small, bike = [0, 0, 99, 99], [2, 2, 99, 99], [5, 5, 20, 20], [0, 90, 50, 200]
    pairs = {"boxes_h": [large, redrawn, small, large], "boxes_o": [bike, bike, bike, redrawn]}
    images = [pairs | {"verb": [0, 1, 1, last], "object": [0, 0, 0, 1]} for last in (0, 2)]
    names = {
        "filenames": ["a", "b"],
        "objects": ["bike", "person"],
        "verbs": ["hold", "ride", "hug"],
    }
    (tmp_path / "h.json").write_text(json.dumps({"annotation": images, **names}))
    data = prepare(tmp_path / "h.json", wordnet, tmp_path / "data", unseen=["hug"])
    rows = data.rows("test")
    expected = [[large, bike], [large, bike], [large, redrawn], [small, bike]]
    assert data.boxes[rows].tolist() == expected and len(set(data.pair[rows])) == 3


def test_aliases_apply_only_when_asked(wordnet, tmp_path):
    (tmp_path / "relationship_alias.txt").write_text("sits on,watch\r\n")
    table, reading = phrase_table(tmp_path / "t.csv"), Reading(aliases=tmp_path)
    plain = prepare(table, wordnet, tmp_path / "plain", unseen=["chews"])
    aliased = prepare(table, wordnet, tmp_path / "aliased", reading, unseen=["chews"])
    assert set(plain.predicates) - set(aliased.predicates) == {"watch.v.01"}
    assert aliased.names == ["man", "watch"]


def test_a_tables_synsets_count_where_the_graph_has_them(wordnet, tmp_path):
    given = {"holds": "hold.v.10", "rides": "NA", "chews": "", "_": "eat.v.01"}
    rows = [[phrase, "man", phrase, "hat", node] for phrase, node in given.items()]
    table, reading = write_table(tmp_path / "t.tsv", rows), Reading(vocabulary="phrases")
    data = prepare(table, wordnet, tmp_path / "data", reading, unseen=["chews"])
    nodes = [data.predicate_phrases[name].node for name in data.predicates]
    assert nodes == ["hold.v.10", "ride.v.01", "chew.v.01"]
    assert data.manifest["dropped"] == {"empty name": 1}


def phrase_table(path):
    phrases = [
        "is wearing a",
        "wears",
        "Wears.",
        "sits on",
        "sitting under",
        "zipties",
        "watch",
        "chews",
    ]
    rows = (f"{i},man,{phrase},watch" for i, phrase in enumerate(phrases))
    path.write_text("\n".join(["image,subject,predicate,object", *rows]))
    return path


def test_phrases_are_cleaned_and_keep_their_prepositions(wordnet, tmp_path):
    table = phrase_table(tmp_path / "t.csv")
    data = prepare(table, wordnet, tmp_path / "p", Reading(vocabulary="phrases"), unseen=["chews"])
    nodes = {name: phrase.node for name, phrase in data.predicate_phrases.items()}
    assert len(data.manifest["predicate_names"]["wearing"]) == 3
    assert nodes["sits on"] == nodes["sitting under"] == "sit.v.01" and nodes["zipties"] is None
    by_synset = prepare(table, wordnet, tmp_path / "s", unseen=["chews"])
    assert by_synset.predicates == ["sit.v.01", "watch.v.01", "wear.v.01", "zipties", "chew.v.01"]


def test_a_mapping_overrules_the_rule(wordnet, tmp_path):
    def prepared(*lines):
        (tmp_path / "m.csv").write_text("\n".join(["Phrase,Node,Definition,Kind", *lines]))
        table, reading = phrase_table(tmp_path / "t.csv"), Reading(mapping=tmp_path / "m.csv")
        return prepare(table, wordnet, tmp_path / "d", reading, unseen=["chews"], overwrite=True)

    data = prepared("wear,wear.v.02", "zipties,,bind with a strap", "watch,watch.n.02,,entity")
    assert {"wear.v.02", "watch.v.01"} < set(data.predicates) and "watch.n.02" in data.entities
    assert data.predicate_phrases == {"zipties": ("zipties: bind with a strap", None)}
    with pytest.raises(InputError, match=r"m.csv, line 2: .* has no node wear.v.99"):
        prepared("wear,wear.v.99")
    with pytest.raises(InputError, match="watch is a predicate and an entity"):
        prepared("watch,watch.n.02")


def test_leakage_is_found_and_can_be_dropped(wordnet, toy_data, tmp_path):
    assert toy_data.manifest["leaks"] == []
    leaking = [[f"x{i}", "zebra", "is chewing on", "apple", "eat.v.01"] for i in range(3)]
    # An unseen predicate's phrases may have other words, which are no leak.
    rows = [[i, s, "eats by chewing" if p == "chew" else p, o, n] for i, s, p, o, n in toy_rows()]
    table = write_table(tmp_path / "t.tsv", rows + leaking)
    data = prepare(table, wordnet, tmp_path / "data", unseen=UNSEEN)
    (leak,) = data.manifest["leaks"]
    assert (leak["unseen"], leak["seen"], leak["triplets"]) == ("chew.v.01", "eat.v.01", 3)
    assert "leakage: 3 training triplets" in data.summary()
    clean = prepare(data.folder, wordnet, tmp_path / "clean", unseen=UNSEEN, drop_leaks=True)
    assert set(data.rows("train")) - set(clean.rows("train")) == set(range(len(data.image))[-3:])
    assert clean.fingerprint != data.fingerprint


def test_splitting_prepared_data_anew_equals_preparing_it_anew(wordnet, toy_data, tmp_path):
    table, split = toy_data.folder.parent / "triplets.tsv", {"seed": 3, "unseen": ["drag"]}
    again = prepare(toy_data.folder, wordnet, tmp_path / "again", **split)
    assert again.manifest == prepare(table, wordnet, tmp_path / "anew", **split).manifest
    assert again.manifest["fingerprint"] == again.fingerprint != toy_data.fingerprint
