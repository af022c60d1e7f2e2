"""Building a store of 25M edges through each interface, beside DGL's partitioner.

    python benchmarks/build.py SCRATCH_FOLDER

Each case runs in a process of its own, after a small build that loads the libraries.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from measure import DGL_EDGES, DGL_NODES, dgl_graph_edges, dgl_partition, measure_and_delete

import graphstore


def warm_up():
    with tempfile.TemporaryDirectory() as folder:
        graphstore.build([np.array([[1, 0], [1, 0]])], f"{folder}/a", num_nodes=2)
        Path(folder, "b.tsv").write_text("a\tb\n")
        graphstore.from_files(f"{folder}/b.tsv", f"{folder}/b")


def timed(build, *arguments, **options):
    start = time.perf_counter()
    build(*arguments, overwrite=True, **options)
    return time.perf_counter() - start


def from_arrays(folder, weighted):
    warm_up()
    weights = np.ones(DGL_EDGES, np.float32) if weighted else None
    edges = [graphstore.Edges(*dgl_graph_edges(), weights=weights)]
    times = []
    for _ in range(5):
        with tempfile.TemporaryDirectory(dir=folder) as store:
            times.append(timed(graphstore.build, edges, store, num_nodes=DGL_NODES))
    graphstore.build(edges, folder / "store", num_nodes=DGL_NODES)
    return statistics.median(times)


def from_file(folder, file, options):
    warm_up()
    return timed(graphstore.from_files, file, folder / "store", **options)


def write_files(folder):
    src, dst = edges = dgl_graph_edges()
    np.save(folder / "edges.npy", edges)
    pyarrow.parquet.write_table(pa.table({"src": src, "dst": dst}), folder / "edges.parquet")
    names = pc.binary_join_element_wise("entity", pa.array(range(DGL_NODES)).cast("string"), "_")
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    table = pa.table({"src": names.take(src), "dst": names.take(dst)})
    pyarrow.csv.write_csv(table, folder / "names.tsv", options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    with tempfile.TemporaryDirectory(dir=parser.parse_args().scratch) as scratch:
        files = Path(scratch)
        write_files(files)
        cases = {
            "DGL `partition_graph`, random": (dgl_partition,),
            "arrays": (from_arrays, False),
            "arrays, weighted": (from_arrays, True),
            "`.npy`, `--num-nodes`": (from_file, files / "edges.npy", {"num_nodes": DGL_NODES}),
            "Parquet, integer names": (from_file, files / "edges.parquet", {}),
            "TSV, string names": (from_file, files / "names.tsv", {}),
            "the same, `--memory 600MB`": (from_file, files / "names.tsv", {"memory": "600MB"}),
            "the same, `--compress`": (from_file, files / "names.tsv", {"compress": True}),
        }
        rows, dgl_seconds = [], None
        for name, (work, *arguments) in cases.items():
            run = measure_and_delete(work, scratch, *arguments)
            dgl_seconds = dgl_seconds or run.result
            rows.append(
                f"| {name} | {run.result:.2f} | {DGL_EDGES / run.result / 1e6:.1f} | "
                f"{dgl_seconds / run.result:.1f}x | {run.private_bytes / 1e9:.2f} | "
                f"{run.final_disk / DGL_EDGES:.2f} |"
            )
    print("| source | seconds | M edges/s | against DGL | memory, GB | bytes an edge |")
    print("|---" * 6 + "|", *rows, sep="\n")


if __name__ == "__main__":
    main()
