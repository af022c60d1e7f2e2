import json

import pytest

import graphstore
from graphstore import InputError
from graphstore.sources.wordnet_files import locate_wordnet


def test_size(wordnet, pzsl):
    facts = json.loads(pzsl("graph", "info", wordnet.path, "--json"))
    assert (facts["num_nodes"], facts["num_edges"]) == (117_659, 710_281)


@pytest.mark.parametrize(
    ("node", "edge_type", "source"),
    [
        ("dog.n.01", "hypernym", "canine.n.02"),
        ("canine.n.02", "hyponym", "dog.n.01"),
        ("car.n.01", "part_meronym", "car_door.n.01"),
        ("snore.v.01", "entailment", "sleep.v.01"),
        ("sleep.v.01", "entailed_by", "snore.v.01"),
        ("dog.n.01", "shared_lemma", "chase.v.01"),
        ("dog.n.01", "shared_lemma", "dog.n.01"),
    ],
)
def test_an_edge_type_says_what_the_source_is(wordnet, pzsl, node, edge_type, source):
    assert source in pzsl("graph", "neighbors", wordnet.path, node, "--type", edge_type).split()


def test_definitions(wordnet):
    assert wordnet.texts(wordnet.ids(["chew.v.01"]))[0].startswith("chew (food)")


def test_every_synset_name_in_wn18rr_is_a_node(wordnet, real_data):
    lines = (real_data / "wn18rr/train.txt").read_text().splitlines()
    names = {name for line in lines for name in line.split()[::2]}
    assert any(".s." in name for name in names)
    assert (wordnet.find(names) >= 0).all()


def test_a_wrong_dict_folder_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("WNSEARCHDIR", str(tmp_path))
    with pytest.raises(InputError, match=str(tmp_path)):
        locate_wordnet()


def test_the_closure_is_typed_by_distance(wordnet, pzsl, tmp_path):
    pzsl("graph", "build", "wordnet", "--closure", 2, "--out", tmp_path)
    closure = graphstore.open(tmp_path)
    for node in range(0, wordnet.num_nodes, 997):
        within_one, within_two = (set(wordnet.sample([node], [-1] * k).nodes) for k in (1, 2))
        assert closure.neighbors(node, "0").tolist() == [node]
        assert set(closure.neighbors(node, "1")) == within_one - {node}
        assert set(closure.neighbors(node, "2")) == within_two - within_one


def test_a_choice_of_relations(pzsl, tmp_path):
    pzsl("graph", "build", "wordnet", "--relations", "antonym,cause,derivation", "--out", tmp_path)
    assert "shared_lemma" not in graphstore.open(tmp_path).edge_types
    for node, edge_type, source in [
        ("hot.a.01", "antonym", "cold.a.01"),
        ("die.v.01", "cause", "kill.v.01"),
        ("chew.v.01", "derivation", "chew.n.02"),
    ]:
        assert source in pzsl("graph", "neighbors", tmp_path, node, "--type", edge_type).split()
