"""The PZSL runs that are timed."""

import dataclasses

import graphstore
from pzsl.data.prepare import prepare
from pzsl.training.config import make_config
from pzsl.training.train import train


def prepared_runs(triplets, scratch):
    """For each of the paper's presets, a run whose folder holds the first embeddings."""
    store, data = scratch / "wordnet.zarr", scratch / "data"
    graph = graphstore.open(store) if store.exists() else graphstore.build_wordnet(store)
    if not data.exists():
        prepare(triplets, graph, data)
    run = train(store, data, scratch / "run", make_config("paper-short", steps=1))
    settings = {"encoder": run.config.encoder, "precision": "float32"}
    return {
        name: dataclasses.replace(run, config=make_config(name, **settings))
        for name in ("paper-short", "paper")
    }
