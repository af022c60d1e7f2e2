import json

import pytest
from PIL import Image


def test_the_sampler_is_timed_as_a_table_as_json_and_as_a_plot(pzsl, varied, ray_cluster, tmp_path):
    command = "bench", "sampler", varied.path, "--seconds", 0.1, "--batch-size", 50
    cases = "--fanouts", "2", "--fanouts", "a=1+b=2,3", "--threads", 2, "--actors", 2
    extras = "--placement", "partitioned", "--features", "vector", "--replace"
    rows = json.loads(pzsl(*command, *cases, *extras, "--json", "--plot", tmp_path / "p.png"))[
        "rows"
    ]
    assert [row["sampler"] for row in rows] == ["2 threads"] * 2 + ["2 partitioned actors"] * 2
    for row in rows:
        assert 0 < row["p50_ms"] <= row["p99_ms"]
    # Eleven nodes in twelve have an edge, and each of those draws two.
    for row in rows[::2]:
        assert row["edges_per_second"] / row["batches_per_second"] == pytest.approx(92, abs=5)
    assert rows[2]["memory_bytes"] > rows[1]["memory_bytes"] + 50e6
    assert len(Image.open(tmp_path / "p.png").getcolors(1 << 20)) > 10

    *_, header, _, row = pzsl(*command, "--threads", 1).splitlines()
    assert "p99 ms" in header and row.replace("|", "").split()[:4] == ["1", "thread", "50", "10,10"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--fanouts", "10;10"], "write them as 15,10,5"),
        (["--fanouts", "e=1"], "no edge type 'e'"),
        (["--batch-size", 5001], "has 5,000 nodes"),
        (["--plot", "mine.png"], "already exists"),
        (["--plot", "chart.doc"], "must end in"),
    ],
)
def test_bad_options_are_refused(pzsl, varied, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.png").write_text("mine")
    with pytest.raises(SystemExit, match=message):
        pzsl("bench", "sampler", varied.path, *arguments)
    assert (tmp_path / "mine.png").read_text() == "mine"
