"""Write a tiny sample of each format, for a new version of one. All of it is generated.

python scripts/format_samples.py tests/formats/v2
"""

import json
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

import numpy as np
import torch
import transformers
from format_facts import data_facts, numbers, store_facts

import graphstore
from pzsl.data.prepare import LONG_TAIL, prepare
from pzsl.regions.backbone import Backbone
from pzsl.regions.extract import extract
from pzsl.scenes import TABLE, generate_scenes
from pzsl.training.config import make_config
from pzsl.training.monitor import Monitor
from pzsl.training.run import CURVES
from pzsl.training.train import train

# Runs record where their inputs were, so this is nobody's own folder.
WORK = Path("/tmp/pzsl-format-samples")
NAMES = [
    *("entity.n.01", "circle.n.01", "square.n.01", "überall", "above.r.02", "below.r.01"),
    *("left.r.01", "right.r.04", "inside.r.02", "surround.v.01", "touch.v.05", "overhead.r.01"),
]
WORDS = sorted({name.partition(".")[0] for name in NAMES} | {"a", "triangle", "hexagon", "far"})


def write_stores(folder, rng):
    count = len(NAMES)
    src, dst = rng.integers(count, size=(2, 30))
    edges = graphstore.Edges(src, dst, (src >= dst).astype(int), rng.integers(9, size=30) / 4)
    texts = ["", *(f"a {word}" for word in rng.choice(WORDS, count - 1))]
    rows = np.ma.masked_equal(np.arange(3 * count, dtype=np.float16).reshape(-1, 3), 4)
    for name, compress in ("compressed.zarr", True), ("store.zarr", False):
        options = {"names": NAMES, "texts": texts, "edge_types": ["hypernym", "other"]}
        graph = graphstore.build(
            [edges], folder / name, num_nodes=count, compress=compress, **options
        )
        graph.add_features("x", rows, attributes={"unit": "m"})
    return graph


def write_models(folder, rng):
    """Seeded stand-ins for the pretrained ones."""
    lines = (" ".join([word, *map(str, rng.normal(size=4).round(2))]) for word in WORDS)
    (folder / "words.txt").write_text("\n".join(lines) + "\n")
    torch.manual_seed(0)
    sizes = {"embedding_size": 2, "hidden_sizes": [4], "depths": [1], "layer_type": "basic"}
    transformers.ResNetModel(transformers.ResNetConfig(**sizes)).save_pretrained(WORK / "resnet")
    transformers.ConvNextImageProcessor().save_pretrained(WORK / "resnet")
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    config = transformers.DistilBertConfig(
        vocab_size=len(tokens),
        max_position_embeddings=16,
        n_layers=1,
        n_heads=1,
        dim=4,
        hidden_dim=4,
    )
    config.initializer_range = 1.0
    transformers.DistilBertForMaskedLM(config).save_pretrained(folder / "language-model")
    tokenizer = transformers.BertTokenizer({token: i for i, token in enumerate(tokens)})
    tokenizer.save_pretrained(folder / "language-model")


def write_runs(folder, graph):
    generate_scenes(WORK, 110)
    names, pixels = (
        prepare(WORK / TABLE, graph, folder / name, unseen=["overhead"])
        for name in ("data-without-regions", "data")
    )
    extract(pixels, WORK, Backbone(name=str(WORK / "resnet"), short_side=32))
    small = {"dim": 4, "steps": 20, "batch_size": 16, "encoder": str(folder / "words.txt")}
    small["language_model"] = str(folder / "language-model")
    train(graph.path, pixels.folder, folder / "finished", make_config(captions=True, **small))
    config = make_config("paper-short", loss="hex", **small)
    with (
        mock.patch.object(Monitor, "flush", side_effect=[None, KeyboardInterrupt]),
        suppress(KeyboardInterrupt),
    ):
        train(graph.path, names.folder, folder / "interrupted", config, checkpoint_seconds=0)


def main(target):
    WORK.mkdir()
    try:
        (folder := WORK / "samples").mkdir()
        rng = np.random.default_rng(0)
        graph = write_stores(folder, rng)
        write_models(folder, rng)
        write_runs(folder, graph)
        facts = {"store": store_facts(graph.path), "data": data_facts(folder / "data")}
        (folder / "facts.json").write_text(json.dumps(facts | {"numbers": numbers(folder)}) + "\n")
        # No release reads the chart, and the curves' names hold the machine's.
        shutil.copytree(folder, target, ignore=shutil.ignore_patterns(LONG_TAIL, CURVES))
    finally:
        shutil.rmtree(WORK)


if __name__ == "__main__":
    main(*sys.argv[1:])
