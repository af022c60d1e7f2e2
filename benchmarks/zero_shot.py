"""The paper's central effect: the unbalanced sampled softmax against the full one.

    python benchmarks/zero_shot.py TRIPLETS.tsv --out FOLDER

Runs the `pzsl` commands as a user would, on several splits. Run it again to resume.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

LOSSES = ("unbalanced", "softmax")
COLUMNS = [
    ("generalized", 5),
    ("generalized", 10),
    ("generalized", 20),
    ("traditional", 1),
    ("traditional", 5),
    ("seen", 5),
    ("harmonic", 5),
    ("area", 5),
]


def pzsl(*arguments: object) -> str:
    command = [sys.executable, "-m", "pzsl", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def row(name: str, results: list[dict]) -> str:
    cells = []
    for metric, k in COLUMNS:
        values = [result[metric][f"hit@{k}"] for result in results if metric in result]
        spread = f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else ""
        cells.append(f"{statistics.mean(values):.1f}{spread}" if values else "")
    return f"| {name} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--splits", type=int, default=3)
    options = parser.parse_args()
    store = options.out / "wordnet.zarr"
    if not store.exists():
        pzsl("graph", "build", "wordnet", "--out", store)
    results: dict[str, list[dict]] = {loss: [] for loss in LOSSES}
    for seed in range(options.splits):
        data, common = options.out / f"data-{seed}", ("--graph", store, "--seed", seed)
        if not data.exists():
            pzsl("data", "prepare", options.source, "--out", data, *common)
        for loss in LOSSES:
            run, start = options.out / f"{loss}-{seed}", time.monotonic()
            settings = ("--preset", "paper-short", "--workers", 2, "--loss", loss)
            pzsl("train", "--data", data, "--out", run, *common, *settings)
            seconds = time.monotonic() - start
            results[loss].append(json.loads(pzsl("eval", run, "--json")))
            print(row(f"{run.name}, {seconds:.0f} s", results[loss][-1:]), file=sys.stderr)
    print(f"| | {' | '.join(f'{metric} @{k}' for metric, k in COLUMNS)} |")
    print("|---" * (len(COLUMNS) + 1) + "|")
    for loss in LOSSES:
        print(row(loss, results[loss]))
    for baseline in ("uniform", "frequency_oracle"):
        print(row(baseline, [result["baselines"][baseline] for result in results[LOSSES[0]]]))


if __name__ == "__main__":
    main()
