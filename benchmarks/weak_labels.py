"""Leaf accuracy when most training triplets carry only their leaf's parent (Deng et al. 2014).

The label is the object's synset, since nouns have the deeper hierarchy. It goes in the place of
the predicate, and the inputs are the subject's name and the predicate's phrase.
"""

from collections import Counter

import numpy as np
from measure import experiment_parser, spread
from sampling.report import table

import graphstore
from pzsl.data.dataset import Dataset
from pzsl.data.prepare import prepare
from pzsl.data.split import VALIDATION_SHARE
from pzsl.evaluation.evaluate import Evaluation
from pzsl.evaluation.metrics import rank_labels
from pzsl.hex.graph import HexGraph
from pzsl.hex.hierarchy import hypernyms
from pzsl.training.config import make_config
from pzsl.training.train import train

LEAST_TRIPLETS, TEST_SHARE = 30, 0.2
# The loss, and whether it is given the triplets that were moved.
METHODS = {
    "softmax, leaves only": ("adjusted", False),
    "softmax, parents as classes": ("adjusted", True),
    "logistic": ("logistic", True),
    "HEX": ("hex", True),
}
# The default model, less what serves only predicates. Every triplet has a leaf: vagueness is 1.
# With this prior, the softmax has the same biases as the other two.
SETTINGS = {"calibrate": False, "language_prior": 0.0, "vagueness": 1.0, "prior": 0.5}
# An image with an unseen predicate is a test image.
MARK = "abscond.v.01"


def objects_as_labels(triplets):
    texts = triplets.images, triplets.names, triplets.phrases, triplets.entities
    places = triplets.image, triplets.name[:, 0], triplets.phrase, triplets.entity[:, 1]
    columns = (np.array(each)[rows].tolist() for each, rows in zip(texts, places, strict=True))
    return sorted(set(zip(*columns, strict=True)))


def parents_of_leaves(graph, counts):
    """Each leaf's nearest ancestor that has another leaf, so that no parent gives its leaf away."""
    names = sorted(name for name, count in counts.items() if count >= LEAST_TRIPLETS)
    names = [name for name, node in zip(names, graph.find(names), strict=True) if node >= 0]
    above = hypernyms(graph, names)
    whole = HexGraph.of(sorted(above), above)
    is_leaf = whole.most_specific(np.isin(whole.labels, names))
    leaves_under, depth = whole.implies[is_leaf].sum(axis=0), whole.implies.sum(axis=1)
    shared = whole.implies * (leaves_under > 1) * depth
    return {
        whole.labels[leaf]: whole.labels[shared[leaf].argmax()]
        for leaf in np.flatnonzero(is_leaf & shared.any(axis=1))
    }


def prepared(rows, graph, folder):
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        lines = ["image\tsubject\tobject\tpredicate\tpredicate_synset"]
        lines += ["\t".join([*row, row[-1]]) for row in rows]
        folder.with_suffix(".tsv").write_text("\n".join(lines))
        prepare(folder.with_suffix(".tsv"), graph, folder, unseen=[MARK])
    return Dataset(folder)


def rows_of(dataset, numbers):
    images, names, predicates = dataset.images, dataset.names, dataset.predicates
    columns = dataset.image[numbers], *dataset.name[numbers].T, dataset.predicate[numbers]
    return [
        (images[i], names[s], names[o], predicates[p]) for i, s, o, p in zip(*columns, strict=True)
    ]


def moved(rows, share, parents, rng):
    """The rows that keep their leaf, at least one for each, and the rest with its parent."""
    left = {
        leaf: max(1, round(n * (1 - share / 100)))
        for leaf, n in Counter(r[3] for r in rows).items()
    }
    kept, coarse = [], []
    for *pair, leaf in rng.permutation(rows).tolist():
        left[leaf] -= 1
        (kept if left[leaf] >= 0 else coarse).append(
            (*pair, leaf if left[leaf] >= 0 else parents[leaf])
        )
    return kept, coarse


def leaf_hits(run, leaves):
    """How many test triplets have their leaf first among the leaves, and in the first five."""
    evaluation = Evaluation(run)
    dataset, rows = evaluation.dataset, evaluation.seen_rows
    columns = np.flatnonzero(np.isin(dataset.predicates, leaves))
    scores = evaluation.scores(rows)[0][:, columns]
    ranking = rank_labels(scores, scores[:, :0], columns.searchsorted(dataset.predicate[rows]))
    return ranking.within_group.sum(axis=0)[[0, 2]]


def one_split(graph, rows, parents, options, seed):
    out = options.out / str(seed)
    rng, images = np.random.default_rng(seed), sorted({row[0] for row in rows})
    held_out = {each for each in images if rng.random() < TEST_SHARE}
    # Each object is an example of its own, with one label, though several may share their inputs.
    rows = [(f"{image}-{i}", *rest) for i, (image, *rest) in enumerate(rows)]
    marks = [
        (row[0], "thief", "bag", MARK) for row in rows if row[0].rpartition("-")[0] in held_out
    ]
    whole = prepared(rows + marks, graph, out / "whole")
    training, validation, test = (
        rows_of(whole, whole.rows(s)) for s in ("train", "validation", "test")
    )
    tested = Counter(row[3] for row in test if row[3] != MARK)
    commonest = [tested[leaf] for leaf, _ in Counter(row[3] for row in training).most_common(5)]
    found = {}
    for share in options.shares:
        kept, coarse = moved(training, share, parents, np.random.default_rng([seed, 1]))
        for name, (loss, uses_coarse) in METHODS.items():
            kind = f"{share}-{'all' if uses_coarse and coarse else 'leaves'}"
            given = kept + coarse * uses_coarse
            # Just enough to fill the validation share again, or the rest would be trained on.
            filling = validation[
                : int(len(given) * VALIDATION_SHARE / (1 - VALIDATION_SHARE) + 1e-9)
            ]
            data = prepared(given + filling + test, graph, out / kind)
            assert len(data.rows("train")) == len(given)
            config = make_config(loss=loss, seed=seed, steps=options.steps, **SETTINGS)
            run = train(graph.path, data.folder, out / f"{kind}-{loss}-{config.steps}", config)
            found[name, share] = 100 * leaf_hits(run, list(parents)) / tested.total()
        found["the commonest leaves", share] = 100 * np.cumsum(commonest)[[0, 4]] / tested.total()
    return found


def main():
    parser = experiment_parser(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--shares", type=int, nargs="+", default=[0, 50, 90, 95, 99])
    parser.add_argument("--steps", type=int)
    options = parser.parse_args()
    graph, dataset = graphstore.open(options.graph), Dataset(options.data)
    rows = objects_as_labels(dataset.triplets)
    parents = parents_of_leaves(graph, Counter(row[3] for row in rows))
    rows = [row for row in rows if row[3] in parents]
    print(f"{len(rows):,} triplets, {len(parents)} leaves, {len(set(parents.values()))} parents\n")
    splits = [one_split(graph, rows, parents, options, s) for s in options.seeds]
    for column, k in enumerate((1, 5)):
        lines = [
            [
                name,
                *(
                    spread([each[name, share][column] for each in splits])
                    for share in options.shares
                ),
            ]
            for name in dict.fromkeys(name for name, _ in splits[0])
        ]
        print(
            table([f"Hit@{k}", *(f"{share}% moved" for share in options.shares)], lines), end="\n\n"
        )


if __name__ == "__main__":
    main()
