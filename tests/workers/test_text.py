import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import graphstore
from graphstore import InputError
from workers.text import DEFAULT_ENCODER, TextEncoder, encoder_for, node_vectors

GLOVE = "red 1 0\nball 0 2\n. . . 2 4\n"


def encoder_of(tmp_path, text):
    (tmp_path / "glove.txt").write_bytes(text.encode())
    return TextEncoder(str(tmp_path / "glove.txt"))


@pytest.mark.parametrize(
    "text",
    [
        GLOVE,
        "\ufeff" + GLOVE.replace("\n", " \r\n\r\n"),
        "3 2\n" + GLOVE.replace(" ", "\t").upper(),
    ],
)
def test_glove_is_the_mean_over_known_words(tmp_path, text):
    vectors = encoder_of(tmp_path, text).encode(["A red Ball!", "red", "qqq"])
    assert vectors.tolist() == [[0.5, 1], [1, 0], [1, 2]]


@pytest.mark.parametrize("line", ["ball 1", "ball 1 x", "ball 1 2 3", "ball 1 nan"])
def test_a_bad_glove_line_is_named(tmp_path, line):
    with pytest.raises(InputError, match=r"glove.txt, line 2"):
        encoder_of(tmp_path, f"red 1 0\n{line}\n").encode(["red"])


def test_the_cache_follows_a_files_content(tmp_path):
    assert encoder_of(tmp_path, "red 1 0").encode(["red"]).tolist() == [[1, 0]]
    again = encoder_of(tmp_path, "red 1 0")
    (tmp_path / "glove.txt").unlink()
    assert again.encode(["red"]).tolist() == [[1, 0]]
    assert encoder_of(tmp_path, "red 3 0").encode(["red"]).tolist() == [[3, 0]]


def test_the_default_model_knows_meaning():
    chew, bite, sky = TextEncoder(DEFAULT_ENCODER).encode(["chew food", "bite", "a cloudy sky"])
    assert chew @ bite > chew @ sky + 0.2


def test_graph_embed_stores_what_training_would_compute(tmp_path, pzsl):
    graph = graphstore.build(
        [], tmp_path / "g", num_nodes=2, names=["a", "ball"], texts=["red", ""]
    )
    encoder, nodes = encoder_of(tmp_path, GLOVE), np.array([1, 0])
    computed = node_vectors(graph, nodes, encoder)
    assert graph.feature_names == []
    pzsl("graph", "embed", graph.path, "--encoder", encoder.name)
    assert graph.features("text")[nodes].tolist() == computed.tolist() == [[0, 2], [1, 0]]
    assert encoder_for(graph, None).fingerprint == encoder.fingerprint
    with pytest.raises(SystemExit, match="--overwrite"):
        pzsl("graph", "embed", graph.path)


def test_embedding_on_workers_equals_a_local_one(tmp_path, ray_cluster, pzsl, monkeypatch):
    (tmp_path / "words.txt").write_text("".join(f"w{i} {i} {i % 7}\n" for i in range(100)))
    # Several batches, with texts that come again while workers still have them.
    texts = [f"w{i % 100} w{i % 23}" for i in range(5000)]
    rows = []
    for name, workers in ("here", 1), ("there", 2):
        monkeypatch.setenv("PZSL_CACHE", str(tmp_path / f"{name}-cache"))
        graphstore.build([], tmp_path / name, num_nodes=5000, texts=texts)
        encoder = "--encoder", tmp_path / "words.txt"
        pzsl("graph", "embed", tmp_path / name, *encoder, "--workers", workers)
        rows.append(graphstore.open(tmp_path / name).features("text")[:])
        monkeypatch.setattr("workers.text.glove.Glove", None)  # In this process alone.
    assert np.array_equal(*rows) and rows[0][24].tolist() == [12.5, 2]


@pytest.mark.parametrize(
    ("lost", "message"),
    [("weights", "has no weights for"), ("tokenizer", "lacks its tokenizer"), ("end", "cannot be")],
)
def test_half_of_a_models_folder_is_refused(tmp_path, lost, message):
    sample = Path(__file__).parents[1] / "formats/v1/language-model"
    file = shutil.copytree(sample, tmp_path / "model") / "model.safetensors"
    assert TextEncoder(str(file.parent)).encode(["a circle"]).shape == (1, 4)
    if lost == "weights":
        save_file({k: v for k, v in load_file(file).items() if "q_lin" not in k}, file)
    elif lost == "tokenizer":
        file.with_name("tokenizer.json").unlink()
    else:
        file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(InputError, match=message):
        TextEncoder(str(file.parent)).encode(["a circle"])


def test_many_means_skip_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PZSL_CACHE", str(tmp_path))
    monkeypatch.setattr("workers.text.encoder._MOST_MEANS_CACHED", 1)
    assert encoder_of(tmp_path, GLOVE).encode(["red ball", "x"]).tolist() == [[0.5, 1], [1, 2]]
    assert not list(tmp_path.glob("text/*"))
