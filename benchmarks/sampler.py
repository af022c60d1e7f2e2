"""pzsl's sampler against DGL, GraphBolt, pyg-lib and DistDGL, side by side.

    python benchmarks/sampler.py SCRATCH_FOLDER [--only PART]...

It needs an idle Linux machine with 24 GB of memory, 35 GB of disk, `micromamba`, `unshare` and
`ip`, and Python 3.11. The peers and the graphs are kept in the folder for the next run. Tables go
to stdout, and the chart to `sampler.png` there.
"""

import argparse
import sys
from itertools import product
from pathlib import Path

from sampling import closure, distributed, graphs, in_process, report

GRAPHS = ("WordNet", "power-law")
CASES = list(product([32, 1024, 8192], [[10, 10], [15, 10, 5]]))
PARTS = ("uniform", "weighted", "typed", "distributed", "closure")


def rows_of(part, scratch):
    for name in GRAPHS:
        folder, peers = graphs.prepare(scratch, name), scratch / "peers"
        if part == "distributed":
            rows = distributed.compare(folder, CASES, peers)
        else:
            rows = in_process.compare(folder, part, CASES, peers)
        for row in rows:
            print(part, name, row, file=sys.stderr, flush=True)
            yield row | {"graph": name}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--only", action="append", choices=PARTS)
    options = parser.parse_args()
    scratch = options.scratch.resolve()
    for part in options.only or PARTS:
        if part == "closure":
            print(report.closure(*closure.run(scratch)), flush=True)
        elif part == "distributed":
            print(report.distributed(list(rows_of(part, scratch))), flush=True)
        else:
            rows = list(rows_of(part, scratch))
            print(report.in_process(part, rows), flush=True)
            if part == "uniform":
                report.chart(rows, scratch / "sampler.png")


if __name__ == "__main__":
    main()
