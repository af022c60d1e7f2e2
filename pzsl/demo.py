"""`pzsl demo`: the whole chain, small. Run again, it picks up where it stopped."""

from pathlib import Path

import graphstore
from graphstore.progress import note
from graphstore.sources.wordnet import build_wordnet
from graphstore.storage.atomic import Marker, atomic_folder
from pzsl.compute import Compute
from pzsl.data.dataset import Dataset
from pzsl.data.prepare import prepare
from pzsl.evaluation.evaluate import evaluate
from pzsl.evaluation.table import results_table
from pzsl.regions.backbone import Backbone
from pzsl.regions.extract import extract
from pzsl.scenes import SIZE, TABLE, UNSEEN, generate_scenes
from pzsl.training.config import make_config
from pzsl.training.train import train

BACKBONE = "timm/resnet18.a1_in1k"
SCENES = 660
CONFIG = make_config(dim=128, steps=300, batch_size=64, geometry_with_pixels=True)


def run_demo(out: Path) -> str:
    store, scenes, data = out / "wordnet.zarr", out / "generated-scenes", out / "data"
    note("1/5 Building the WordNet store")
    graph = graphstore.open(store) if store.exists() else build_wordnet(store)
    note(f"    {graph.num_nodes:,} nodes, {graph.num_edges:,} edges")
    note(f"2/5 Generating {SCENES} scenes, and holding out {len(UNSEEN)} of their predicates")
    if not scenes.exists():
        with atomic_folder(scenes, Marker(TABLE, "image")) as folder:
            generate_scenes(folder, SCENES)
    if not data.exists():
        prepare(scenes / TABLE, graph, data, unseen=list(UNSEEN))
    note(f"3/5 Extracting region features with {BACKBONE}")
    extract(Dataset(data), scenes, Backbone(name=BACKBONE, short_side=SIZE))
    note("4/5 Training")
    run = train(store, data, out / "run", CONFIG, Compute(workers=2))
    note("5/5 Evaluating")
    heading = "Results on generated scenes: a check of the system, not accuracy on photos."
    return f"{heading}\n{results_table(evaluate(run))}"
