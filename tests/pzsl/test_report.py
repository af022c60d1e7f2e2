import base64
import io
from html.parser import HTMLParser

import pytest
from PIL import Image
from toy import UNSEEN, toy_config, toy_rows, write_table

from pzsl.ablation.ablate import ablate
from pzsl.compute import Compute
from pzsl.data.prepare import prepare
from pzsl.data.reading import Reading
from pzsl.evaluation.evaluate import evaluate

HOSTILE = "<script>$x^$</script>"


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(file.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_a_report_holds_its_figures_and_pictures(pixel_run, toy_run, pzsl, tmp_path):
    pzsl("report", pixel_run.folder, toy_run.folder, "--out", tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert all(link.startswith("data:image/") for link in page.links)
    pictures = [Image.open(io.BytesIO(base64.b64decode(link.split(",")[1]))) for link in page.links]
    assert [each.format for each in pictures].count("PNG") == 8
    assert (160, 160) in [each.size for each in pictures]
    row = page.texts.index("Seen, among all predicates")
    assert page.texts[row + 1] == f"{evaluate(pixel_run)['seen']['hit@1']:.1f}"
    assert {"uniform guessing", "test-frequency oracle", "The runs"} < set(page.texts)


def test_a_users_words_stay_text_in_an_ablations_report(wordnet, word_vectors, pzsl, tmp_path):
    rows = [[i, HOSTILE, HOSTILE if p == "eat" else p, o, n] for i, _, p, o, n in toy_rows()]
    table, reading = write_table(tmp_path / "t.tsv", rows), Reading(vocabulary="phrases")
    data = prepare(table, wordnet, tmp_path / "data", reading, unseen=[n[:-5] for n in UNSEEN])
    options = {"splits": 1, "rows": ["3"], "compute": Compute(workers=1)}
    ablate(wordnet.path, data.folder, tmp_path / "rows", toy_config(word_vectors), **options)
    moved = (tmp_path / "rows").rename(tmp_path / "moved")
    pzsl("report", moved, "--out", tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert "script" not in page.tags and HOSTILE in page.texts and "3: base" in page.texts

    with pytest.raises(SystemExit, match=r"t.tsv: is not a report"):
        pzsl("report", moved, "--out", table)
