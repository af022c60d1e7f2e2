import random

import pytest

import graphstore
from workers.text import TextEncoder, skip_gram
from workers.text.skip_gram import corpus_lines

TOPICS = {"chew": "food teeth meal", "bite": "food teeth meal", "sail": "boat wind sea"}


@pytest.fixture
def corpus(tmp_path):
    rng, file = random.Random(0), tmp_path / "my corpus.txt"
    filler = [f"w{i}" for i in range(300)]
    words = rng.choices(list(TOPICS), k=3000)
    lines = [f"{w.title()}, {TOPICS[w]} {' '.join(rng.sample(filler, 3))}." for w in words]
    file.write_text("\r\n".join(lines), "utf-8-sig")
    return file


def test_words_in_the_same_contexts_become_neighbours(corpus, tmp_path, pzsl):
    command = "graph", "skip-gram", "--corpus", corpus, "--out", tmp_path / "v.txt", "--dim", 16
    assert "309 words of 16 dimensions" in pzsl(*command)
    chew, bite, sail = TextEncoder(str(tmp_path / "v.txt")).encode(list(TOPICS))
    assert chew @ bite > chew @ sail + 0.1
    with pytest.raises(SystemExit, match="--overwrite"):
        pzsl(*command)
    with pytest.raises(SystemExit, match="the corpus"):
        pzsl("graph", "skip-gram", "--corpus", corpus, "--out", corpus, "--overwrite")


def test_an_interrupted_training_goes_on_to_the_same_vectors(corpus, tmp_path, monkeypatch):
    def train(name):
        skip_gram.train_skip_gram(skip_gram.corpus_lines(corpus), tmp_path / name, dim=8, epochs=3)
        return (tmp_path / name).read_text()

    def write_and_stop(file, content):
        write(file, content)
        writes.append(file)
        if len(writes) == 2:
            raise KeyboardInterrupt

    whole, write, writes = train("whole.txt"), skip_gram.replace_file, []
    monkeypatch.setattr(skip_gram, "replace_file", write_and_stop)
    with pytest.raises(KeyboardInterrupt):
        train("resumed.txt")
    assert train("resumed.txt") == whole and len(writes) == 4


def test_a_gloss_follows_the_word_that_it_defines(tmp_path, pzsl):
    nodes = {"num_nodes": 2, "names": ["hot_dog.n.01", "plain"], "texts": ["a sausage", ""]}
    graph = graphstore.build([], tmp_path / "g", **nodes)
    assert list(skip_gram.glosses(graph)) == ["hot_dog a sausage", "plain"]
    with pytest.raises(SystemExit, match="no word of the text comes twice"):
        pzsl("graph", "skip-gram", graph.path, "--out", tmp_path / "v.txt")


def test_a_corpus_of_one_long_line_is_cut_between_words(tmp_path, monkeypatch):
    monkeypatch.setattr("workers.text.skip_gram._CHARACTERS_AT_ONCE", 10)
    (tmp_path / "c.txt").write_text(text := "some words of any length " * 4)
    pieces = list(corpus_lines(tmp_path / "c.txt"))
    assert " ".join(pieces).split() == text.split() and max(map(len, pieces)) < 20
