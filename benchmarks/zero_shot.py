"""The unbalanced sampled softmax against the full one, and WordNet against its 6-hop closure.

    python benchmarks/zero_shot.py TRIPLETS.tsv --out FOLDER     # needs 20 GB of disk

Runs the `pzsl` commands as a user would, on several splits. Run it again to resume.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from graphstore.threads import CORES

CLOSURE_SETTINGS = Path(__file__).parents[1] / "examples" / "closure.toml"
# Each row's store, and its options.
VARIANTS = {
    "unbalanced": ("wordnet.zarr", []),
    "softmax": ("wordnet.zarr", ["--loss", "softmax"]),
    "closure": ("closure.zarr", ["--config", CLOSURE_SETTINGS]),
}
STORES = {"wordnet.zarr": [], "closure.zarr": ["--closure", 6]}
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
    out = options.out
    for name, settings in STORES.items():
        if not (out / name).exists():
            pzsl("graph", "build", "wordnet", *settings, "--out", out / name)
    for seed in range(options.splits):
        if not (data := out / f"data-{seed}").exists():
            common = ("--graph", out / "wordnet.zarr", "--seed", seed)
            pzsl("data", "prepare", options.source, "--out", data, *common)

    def train(name: str, seed: int) -> dict:
        (store, settings), run, start = VARIANTS[name], out / f"{name}-{seed}", time.monotonic()
        places = ("--graph", out / store, "--data", out / f"data-{seed}", "--out", run)
        pzsl("train", *places, "--seed", seed, "--preset", "paper-short", *settings)
        seconds = time.monotonic() - start
        result = json.loads(pzsl("eval", run, "--json"))
        print(row(f"{run.name}, {seconds:.0f} s", [result]), file=sys.stderr)
        return result

    # A run to a core, so that the figures do not depend on how many cores there are.
    os.environ["OMP_NUM_THREADS"] = "1"
    with ThreadPoolExecutor(CORES) as cores:
        runs = {name: cores.map(partial(train, name), range(options.splits)) for name in VARIANTS}
        results = {name: list(each) for name, each in runs.items()}
    print(f"| | {' | '.join(f'{metric} @{k}' for metric, k in COLUMNS)} |")
    print("|---" * (len(COLUMNS) + 1) + "|")
    for name in VARIANTS:
        print(row(name, results[name]))
    for baseline in ("uniform", "frequency_oracle"):
        print(row(baseline, [result["baselines"][baseline] for result in results["unbalanced"]]))


if __name__ == "__main__":
    main()
