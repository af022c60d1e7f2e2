"""All that a release reads from a folder of format samples."""

import numpy as np
from PIL import Image

import graphstore
from cluster.tensor_files import load_tree
from pzsl import Predictor
from pzsl.data.dataset import SPLITS, Dataset
from pzsl.evaluation.evaluate import Evaluation
from pzsl.regions.store import map_regions, triplet_regions
from pzsl.training.run import CHECKPOINT, Run


def store_facts(path):
    graph = graphstore.open(path)
    graph.verify()
    nodes, features = np.arange(graph.num_nodes), graph.features("x")
    (block,) = graph.sample(nodes, [-1], include=["types", "weights"]).blocks
    return {
        "fingerprint": graph.fingerprint,
        "shards": graph.shard_bounds,
        "edge_types": graph.edge_types,
        "edges": [array.tolist() for array in block.arrays()],
        "names": graph.names(nodes),
        "ids": graph.ids(sorted(graph.names(nodes))).tolist(),
        "texts": graph.texts(nodes),
        "known": features.known(nodes).tolist(),
        "rows": features[nodes[features.known(nodes)]].tolist(),
        "attributes": features.attributes,
    }


def data_facts(folder):
    dataset = Dataset(folder)
    return {
        "fingerprint": dataset.fingerprint,
        "predicates": dataset.predicates,
        "entities": dataset.entities,
        "counts": [dataset.counts(split).tolist() for split in SPLITS],
        "boxes": dataset.boxes[::40].tolist(),
        "regions": map_regions(dataset).take(triplet_regions(dataset)[::40]).tolist(),
    }


def run_numbers(folder, name, data):
    """A checkpoint's step, its optimizer's first moments, and the model's scores."""
    saved = load_tree(folder / name / CHECKPOINT)
    moments = [each["exp_avg"].sum() for each in saved["parts"]["optimizer"]["state"].values()]
    evaluation = Evaluation(Run.load(folder / name, str(folder / "store.zarr"), folder / data))
    predicates, entities = evaluation.scores(evaluation.unseen_rows[:2])
    return np.r_[saved["step"], moments, predicates.ravel(), entities.ravel()].tolist()


def prediction_numbers(folder):
    image, boxes = Image.radial_gradient("L"), [[9, 9, 90, 90], [60, 99, 200, 150]]
    found = Predictor(folder / "finished").predict(image, boxes, describe=True)
    assert len(found.descriptions) == 2
    return [each.score for each in found.triplets]


def numbers(folder):
    return {
        "finished": run_numbers(folder, "finished", "data"),
        "interrupted": run_numbers(folder, "interrupted", "data-without-regions"),
        "prediction": prediction_numbers(folder),
    }
