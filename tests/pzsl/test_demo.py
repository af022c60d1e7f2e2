import re

from pzsl import demo


def test_the_demo_runs_the_whole_chain(wordnet, ray_cluster, pzsl, tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "SCENES", 110)
    monkeypatch.setattr(demo, "CONFIG", demo.CONFIG.model_copy(update={"steps": 100}))
    (tmp_path / "wordnet.zarr").symlink_to(wordnet.path)
    output = pzsl("demo", "--out", tmp_path)
    assert "generated scenes" in output
    # Guessing gives 8%, and calibration may take a fifth of the hits.
    assert float(re.search(r"Seen, among all predicates[ |]+([\d.]+)", output)[1]) > 45
    assert pzsl("demo", "--out", tmp_path) == output
