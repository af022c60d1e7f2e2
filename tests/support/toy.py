"""A small generated problem, over the real WordNet, that trains in seconds."""

import json
import random
import re

import numpy as np

from pzsl.training.config import make_config

SEEN = ["eat.v.01", "ride.v.01", "wear.v.01", "kick.v.01", "pull.v.01", "wash.v.01"]
UNSEEN = ["chew.v.01", "drag.v.01"]
NAMES = ["zebra", "apple", "kettle", "helmet", "giraffe", "pizza", "canoe", "glove"]
HEADER = "image_id\tsubject\tpredicate\tobject\tpredicate_synset"


def toy_rows():
    """The object's name gives the predicate away, but for one row in each image."""
    rng, rows = random.Random(0), []
    for image in range(160):
        predicates = [*rng.choices(SEEN, range(6, 0, -1), k=4), *UNSEEN[image % 8 : image % 8 + 1]]
        for i, predicate in enumerate(predicates):
            name = NAMES[(SEEN + UNSEEN).index(predicate)] if i else rng.choice(NAMES)
            rows.append([str(image), rng.choice(NAMES), predicate[:-5], name, predicate])
    return rows


def write_table(path, rows):
    path.write_text("\n".join([HEADER, *map("\t".join, rows)]) + "\n")
    return path


def write_word_vectors(path, graph):
    labels = graph.sample(graph.ids(SEEN + UNSEEN), [-1]).nodes
    words = sorted({*NAMES, *re.findall(r"[a-z]+", " ".join(graph.texts(labels)))})
    vectors = np.random.default_rng(0).normal(size=(len(words), 16)).round(3)
    lines = (" ".join([word, *map(str, row)]) for word, row in zip(words, vectors, strict=True))
    path.write_text("\n".join(lines))
    return path


def toy_config(encoder, preset="paper-short", **settings):
    defaults = {"dim": 16, "steps": 20, "batch_size": 33, "negatives": 3, "fanout": 3}
    return make_config(preset, encoder=str(encoder), **defaults | settings)


def write_toy_config(path, encoder, **settings):
    every = toy_config(encoder, **settings).model_dump(exclude_none=True)
    path.write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in every.items()))
    return path
