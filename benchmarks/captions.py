"""The captioner under teacher forcing and each decay, beside the commonest phrase."""

from collections import defaultdict
from typing import get_args

from measure import experiment_parser, spread
from sampling.report import table

import graphstore
from pzsl.captions.schedule import Decay
from pzsl.data.prepare import prepare
from pzsl.evaluation.evaluate import evaluate
from pzsl.training.config import make_config
from pzsl.training.train import train

# The captioner shares nothing with the predicate model, whose extras would only take time.
SETTINGS = {"captions": True, "calibrate": False, "language_prior": 0.0}


def main():
    parser = experiment_parser(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options, found = parser.parse_args(), defaultdict(list)
    for seed in options.seeds:
        if not (data := options.out / f"data-{seed}").exists():
            prepare(options.data, graphstore.open(options.graph), data, seed=seed)
        for decay in get_args(Decay):
            config = make_config(scheduled_sampling=decay, seed=seed, **SETTINGS)
            run = train(options.graph, data, options.out / f"{decay}-{seed}", config)
            scores = evaluate(run)["captions"]
            found["teacher forcing" if decay == "none" else f"{decay} decay"].append(
                scores["model"]
            )
        found["the commonest phrase"].append(scores["most_frequent"])
    rows = [
        [name, *(spread([each[key] for each in splits]) for key in ("exact", "bleu"))]
        for name, splits in found.items()
    ]
    print(table(["", "exact phrase, %", "BLEU"], rows))


if __name__ == "__main__":
    main()
