"""The default model against the paper's over five splits, and the time of one training.

python benchmarks/accuracy.py triplets.tsv FOLDER
"""

import argparse
import tempfile
from pathlib import Path

from measure import run_pzsl

from pzsl.ablation.results import Ablation


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("triplets", type=Path)
    parser.add_argument("folder", type=Path, help="The same one again resumes.")
    options = parser.parse_args()
    store, data, runs = (options.folder / name for name in ("wordnet.zarr", "data", "methods"))
    if not store.exists():
        run_pzsl("graph", "build", "wordnet", "--out", store)
    run_pzsl("data", "prepare", options.triplets, "--graph", store, "--out", data, "--overwrite")
    inputs = "--graph", store, "--data", data
    run_pzsl("compare", *inputs, "--out", runs, "--rows", "paper-short,base")
    print(*Ablation.load(runs).tables(), sep="\n\n")
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        seconds, _ = run_pzsl("train", *inputs, "--out", Path(scratch) / "run")
    print(f"\nA default training, with its text already embedded, takes {seconds:.0f} s.")


if __name__ == "__main__":
    main()
