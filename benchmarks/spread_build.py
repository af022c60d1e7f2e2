"""`pzsl graph build` on Ray workers against the same command alone, and each step's own cost.

    python benchmarks/spread_build.py SCRATCH_FOLDER [--edges N]

The workers are on this machine, so this shows what spreading costs, and not what more cores give.
"""

import argparse
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from measure import power_law, run_pzsl
from sampling.report import table

import graphstore

FILES = 8


def write_files(folder, edges, nodes):
    folder.mkdir()
    schema = pa.schema({"src": pa.int32(), "dst": pa.int32()})
    writers = [pq.ParquetWriter(folder / f"{i}.parquet", schema) for i in range(FILES)]
    for number, chunk in enumerate(power_law(edges, nodes)):
        writers[number % FILES].write_table(pa.table(list(chunk), schema=schema))
    for writer in writers:
        writer.close()


def command_seconds(folder, nodes, workers):
    options = [f"--out={folder}/{workers}", f"--num-nodes={nodes}", f"--workers={workers}"]
    return run_pzsl("graph", "build", folder / "edges", *options)[0]


def step_seconds(folder, nodes):
    """The spread build's steps in one process: (sorting, merging, the driver's own work)."""
    spent = []

    def timing(function, items):
        spent.append(0)
        for item in items:
            start = time.perf_counter()
            result = function(item)
            spent[-1] += time.perf_counter() - start
            yield result

    start = time.perf_counter()
    graphstore.from_files(folder / "edges", folder / "steps", num_nodes=nodes, spread=timing)
    return *spent, time.perf_counter() - start - sum(spent)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--edges", type=int, default=400_000_000)
    options = parser.parse_args()
    nodes = options.edges // 20
    with tempfile.TemporaryDirectory(dir=options.scratch) as name:
        folder = Path(name)
        write_files(folder / "edges", options.edges, nodes)
        seconds = [
            *(command_seconds(folder, nodes, n) for n in (1, 2)),
            *step_seconds(folder, nodes),
        ]
        (_,) = {graphstore.open(folder / store).fingerprint for store in ("1", "2", "steps")}
    names = (
        "the command alone",
        "`--workers 2`",
        "workers: reading and sorting",
        "workers: merging",
        "the driver: writing",
    )
    rows = [
        [name, f"{s:.1f}", f"{options.edges / s / 1e6:.0f}"]
        for name, s in zip(names, seconds, strict=True)
    ]
    print(table(["", "seconds", "M edges/s"], rows))


if __name__ == "__main__":
    main()
