"""A training step with the HEX loss against one with the softmax."""

import json
from itertools import product
from pathlib import Path

import numpy as np
from measure import experiment_parser
from sampling.report import table
from training.step import CORES, in_turns, keep_to, ours, step_seconds

import graphstore
from pzsl.data.prepare import prepare
from pzsl.hex.junction import junction_tree
from pzsl.training.config import make_config
from pzsl.training.inputs import Inputs
from pzsl.training.train import train

LABELS, PAIRS, WITH_TWO_LABELS = 1000, 60_000, 0.03


def generate(synsets, graph, file):
    """Pairs with Zipf's labels, each at least once. Some have a second one, so labels overlap."""
    rng, synsets = np.random.default_rng(0), sorted(synsets)
    labels = rng.permutation(np.array(synsets)[graph.find(synsets) >= 0])[: LABELS + 1]
    shares = 1 / np.arange(1, LABELS + 1)
    seconds = rng.integers(PAIRS, size=int(WITH_TWO_LABELS * PAIRS))
    images = np.concatenate([np.arange(PAIRS), seconds])
    drawn = rng.choice(labels[:-1], len(images), p=shares / shares.sum())
    drawn[: 3 * len(labels)] = np.tile(labels, 3)
    lines = (f"{i}\tman\t{each}\tdog\t{each}\n" for i, each in zip(images, drawn, strict=True))
    file.write_text("image\tsubject\tpredicate\tobject\tpredicate_synset\n" + "".join(lines))
    return [str(labels[-1])]


def main():
    parser = experiment_parser(__doc__)
    parser.add_argument("--synsets", type=Path, required=True, help="predicate_synsets_1014.json")
    options, rows = parser.parse_args(), []
    graph, generated = graphstore.open(options.graph), options.out / "generated"
    if not generated.exists():
        options.out.mkdir(parents=True, exist_ok=True)
        file = generated.with_suffix(".tsv")
        unseen = generate(json.loads(options.synsets.read_text())["relations"], graph, file)
        prepare(file, graph, generated, unseen=unseen)
    for data, threads in product((generated, options.data), (1, 2)):
        keep_to(CORES)
        settings = {"steps": 1, "calibrate": False, "language_prior": 0.0}
        softmax, hex_ = (
            Inputs(
                train(
                    graph.path,
                    data,
                    options.out / f"{data.name}-{loss}",
                    make_config(loss=loss, **settings),
                )
            )
            for loss in ("softmax", "hex")
        )
        keep_to(CORES[:threads])
        sides = [step_seconds(ours("float32"), each, graph) for each in (softmax, hex_)]
        plain, exact = (1000 * each for each in in_turns(sides))
        states = len(junction_tree(hex_.run.hierarchy.graph(hex_.predicate_names)).terms) - 1
        counts = hex_.dataset.num_seen, len(hex_.run.coarse), states, threads
        rows.append(
            [data.name, *counts, f"{plain:.1f}", f"{exact:.1f}", f"**{exact / plain:.2f}x**"]
        )
    header = ["data", "seen labels", "coarse", "states", "threads", "softmax, ms", "HEX", "ratio"]
    print(table(header, rows))


if __name__ == "__main__":
    main()
