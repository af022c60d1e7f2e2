import shutil
from collections import Counter

import numpy as np
import pytest
from toy import UNSEEN, toy_rows, write_table

from graphstore import InputError
from pzsl.data import synsets
from pzsl.data.dataset import TRIPLETS, Dataset
from pzsl.data.entities import cluster_entities
from pzsl.data.prepare import prepare
from pzsl.data.split import choose_unseen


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


def test_the_word_tables_name_real_synsets(wordnet):
    assert (
        wordnet.find([*synsets._PREPOSITIONS.values(), *synsets._IN_PHOTOS.values()]) >= 0
    ).all()


def test_rare_entities_join_their_nearest_kept_hypernym(wordnet):
    counts = Counter({"dog.n.01": 9, "corgi.n.01": 1, "car.n.01": 9, "cab.n.03": 2, "eat.v.01": 1})
    assert cluster_entities(wordnet, counts, 2) == {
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


def test_the_split_of_real_visual_genome_triplets(wordnet, real_data, tmp_path):
    data = prepare(real_data / "vg-triplets/triplets.tsv", wordnet, tmp_path / "data")
    assert len(data.predicate) + sum(data.manifest["dropped"].values()) == 67_512
    assert data.manifest["dropped"]["predicate not in the graph"] == 67_512 - 58_421
    assert (len(data.predicates) - data.num_seen, len(data.entities)) == (47, 96)
    counts = np.bincount(data.predicate)[data.num_seen :]
    assert counts.min() >= 10 and counts.max() <= 300
    with_unseen = set(data.image[data.predicate >= data.num_seen])
    assert set(data.image[data.rows("test")]) == with_unseen
    assert not with_unseen & set(data.image[data.rows("train")])
    assert set(data.predicate[data.rows("train")]) == set(range(data.num_seen))
