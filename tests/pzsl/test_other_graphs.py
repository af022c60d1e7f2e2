"""Models over knowledge bases that are not WordNet."""

import json
import random

from toy import write_table


def train_and_evaluate(pzsl, real_data, folder, source, *choices):
    graph, glove = ("--graph", folder / "kb"), real_data / "glove/glove.6B.50d-subset.txt"
    pzsl("data", "prepare", source, *graph, "--out", folder / "data", *choices)
    settings = "--steps", 80, "--encoder", glove
    pzsl("train", *graph, "--data", folder / "data", "--out", folder / "run", *settings)
    return json.loads(pzsl("eval", folder / "run", "--json"))


def test_vrd_over_visual_genomes_aliases(pzsl, real_data, tmp_path):
    files = real_data.glob("vg-vocabulary/*_alias.txt")
    groups = [line.split(",") for file in files for line in file.read_text().splitlines()]
    edges = (f"{first}\t{alias}\n" for first, *rest in groups for alias in rest if alias.strip())
    (tmp_path / "aliases.tsv").write_text("".join(edges))
    pzsl("graph", "build", tmp_path / "aliases.tsv", "--reverse", "--out", tmp_path / "kb")
    results = train_and_evaluate(pzsl, real_data, tmp_path, real_data / "vrd")
    assert results["predicates"]["seen"] > 30
    assert results["seen"]["hit@1"] > 5 * results["baselines"]["uniform"]["seen"]["hit@1"]


def test_generated_triplets_over_conceptnet(pzsl, real_data, tmp_path):
    pzsl("graph", "build", real_data / "conceptnet/assertions.csv", "--out", tmp_path / "kb")
    objects = {"test": "student", "examine": "carrot", "evaluate": "paper", "quiz": "class"}
    rng, rows = random.Random(0), []
    for image in range(60):
        verbs = rng.sample(list(objects)[: 4 if image < 10 else 3], 3)
        rows += [[str(image), "person", verb, objects[verb], "x.v.01"] for verb in verbs]
    table = write_table(tmp_path / "triplets.tsv", rows)
    results = train_and_evaluate(pzsl, real_data, tmp_path, table, "--unseen", "quiz")
    assert results["predicates"] == {"seen": 3, "unseen": 1}
    assert results["seen"]["hit@2"] == 100
