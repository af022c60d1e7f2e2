"""The manual's examples, run page after page in one folder, on generated files of those names.

Those that start a cluster and submit to it run in test_jobs.py.
"""

import csv
import gzip
import json
import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest
import typer
from manual import ROOT, examples, lines_of, shrunk
from PIL import Image

from pzsl.cli import app
from pzsl.scenes import TABLE, generate_scenes

PAGES = [
    "README.md",
    *re.findall(r"^\| \[.*?\]\((docs/.*?)\)", (ROOT / "README.md").read_text(), re.M),
]
# Their commands take hours, and some need datasets.
MEASUREMENTS = ["docs/results.md", "docs/accuracy.md"]
BUILD_WORDNET = "pzsl graph build wordnet --out wordnet.zarr"


def write_knowledge_bases(folder, rows):
    edges = [f"n{i}\tn{i * step % 1100}\n" for i in range(1100) for step in (2, 3)]
    (folder / "parts").mkdir()
    for name in "edges.tsv", "parts/0.tsv", "parts/1.tsv":
        (folder / name).write_text("".join(edges))
    (folder / "more.tsv.gz").write_bytes(gzip.compress(b"n1\tn5\n"))
    (folder / "nodes.csv").write_text("id,text\nn1,the first\n")
    pyarrow.parquet.write_table(pa.table({"id": ["n1"], "x": [[0.5, 2]]}), folder / "x.parquet")
    ends = sorted({(row[role], row["predicate"]) for row in rows for role in ("subject", "object")})
    lines = (f'/a/[{a}]\t/r/RelatedTo\t/c/en/{a}\t/c/en/{b}\t{{"weight": 1}}\n' for a, b in ends)
    (folder / "assertions.csv.gz").write_bytes(gzip.compress("".join(lines).encode()))


def write_visual_genome(folder, rows):
    def thing(row, role):
        x1, y1, x2, y2 = (int(row[f"{role}_{corner}"]) for corner in ("x1", "y1", "x2", "y2"))
        return {"name": row[role], "x": x1, "y": y1, "w": x2 - x1, "h": y2 - y1}

    def image(row):
        said = {"predicate": row["predicate"], "synsets": [row["predicate_synset"]]}
        said |= {role: thing(row, role) for role in ("subject", "object")}
        return {"relationships": [said], "image_id": row["image"]}

    folder.mkdir()
    (folder / "relationships.json").write_text(json.dumps(list(map(image, rows))))
    (folder / "images").symlink_to(folder.parent / "photos")


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, wordnet, word_vectors, seeded_detector):
    folder = tmp_path_factory.mktemp("manual")
    (folder / "photos").mkdir()
    generate_scenes(folder / "photos", 66)
    table = (folder / "photos" / TABLE).read_text()
    (folder / "triplets.tsv").write_text(table.replace(",", "\t"))
    rows = list(csv.DictReader(table.splitlines()))
    write_knowledge_bases(folder, rows)
    write_visual_genome(folder / "vg", rows)
    Image.open(folder / "photos/0000.png").resize((240, 240)).save(folder / "photo.jpg")
    (folder / "boxes.csv").write_text("x1,y1,x2,y2\n9,9,90,90\n60,99,200,150\n")
    links = {"words.txt": word_vectors, "glove.6B.300d.txt": word_vectors}
    for name, target in (
        links | {"detector.pth": seeded_detector[1], "examples": ROOT / "examples"}
    ).items():
        (folder / name).symlink_to(target)
    shutil.copytree(wordnet.path, folder / "wordnet.zarr")  # What `BUILD_WORDNET` makes.
    return folder, {BUILD_WORDNET}


def expanded(words):
    return [
        each for word in words for each in (sorted(Path().glob(word)) if "*" in word else [word])
    ]


def test_the_readme_lists_every_page():
    assert sorted(PAGES[1:]) == sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))


@pytest.mark.parametrize("page", [page for page in PAGES if page not in MEASUREMENTS])
def test_the_examples_run(page, workspace, ray_cluster, pzsl, monkeypatch):
    folder, done = workspace
    monkeypatch.chdir(folder)
    names = {"__name__": "__main__"}
    for language, text in examples(page):
        if language == "python":
            if "dgl" not in text or find_spec("dgl"):
                exec(compile(text, page, "exec"), names)
        elif "HEAD" not in text:
            for line in lines_of(text):
                assert line.split()[0] in ("pzsl", "make", "pip", "source", "python"), line
                if line.startswith("pzsl") and line not in done:
                    assert pzsl(*expanded(shrunk(line)[1:])), line
                    done.add(line)


@pytest.mark.parametrize("page", MEASUREMENTS)
def test_the_commands_behind_the_figures_exist(page):
    for line in (line for _, text in examples(page) for line in lines_of(text)):
        (program, *words), command = shlex.split(line), typer.main.get_command(app)
        if program == "python":
            assert (ROOT / words[0]).is_file(), line
            continue
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("pzsl", words)


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], anchor
