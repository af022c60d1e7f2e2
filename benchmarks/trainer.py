"""Training speed: against stock DGL pipelines, and on two workers against one.

    python benchmarks/trainer.py TRIPLETS.tsv SCRATCH_FOLDER [--only PART]...

It needs an idle Linux machine with two cores or more and 16 GB of memory. What it builds is kept
in the folder for the next run.
"""

import argparse
from pathlib import Path

from training import sage_epoch, scaling, step
from training.inputs import prepared_runs

PARTS = ("graphsage", "step", "scaling")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("triplets", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--only", action="append", choices=PARTS)
    options = parser.parse_args()
    scratch = options.scratch.resolve()
    for part in options.only or PARTS:
        if part == "graphsage":
            print(sage_epoch.compare(scratch), "\n", flush=True)
        else:
            compare = step.compare if part == "step" else scaling.compare
            print(compare(prepared_runs(options.triplets, scratch)), "\n", flush=True)


if __name__ == "__main__":
    main()
