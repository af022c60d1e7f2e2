"""What the benchmarks share: a generated graph, DGL's partitioner, and a meter."""

import argparse
import multiprocessing
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

DGL_EDGES, DGL_NODES = 25_000_000, 2_400_000


def power_law(num_edges, num_nodes):
    """(2, n) int32 chunks in random order. Both degrees follow a power law of exponent 2.5."""
    rng = np.random.default_rng(0)
    scrambled = rng.permutation(num_nodes).astype(np.int32)
    for start in range(0, num_edges, 1 << 22):
        draws = rng.random((2, min(1 << 22, num_edges - start)))
        yield scrambled[(num_nodes * draws * draws * draws).astype(np.int64)]


def dgl_graph_edges():
    return np.concatenate(list(power_law(DGL_EDGES, DGL_NODES)), axis=1, dtype=np.int64)


def dgl_partition(folder):
    """Seconds for DGL's quickest method, given its graph object ready in memory."""
    from workers.dgl_blocks import import_dgl

    dgl = import_dgl()
    graph = dgl.graph(tuple(dgl_graph_edges()), num_nodes=DGL_NODES)
    start = time.perf_counter()
    dgl.distributed.partition_graph(graph, "graph", 2, str(folder), part_method="random")
    return time.perf_counter() - start


def experiment_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--graph", required=True)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    return parser


def run_pzsl(*arguments, folder=None):
    """The seconds of a whole command, and the peak bytes of its process, mapped files included."""
    command, start = [sys.executable, "-m", "pzsl", *map(str, arguments)], time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process, peak = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log), 0
        # Not `ru_maxrss`, which a child inherits from its parent.
        while process.poll() is None:
            with suppress(KeyError):  # It has just ended.
                peak = _status_bytes(process.pid, "VmHWM")
            time.sleep(0.01)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read())
    return time.perf_counter() - start, peak


def spread(values):
    return f"{np.mean(values):.1f}" + (f" ± {np.std(values, ddof=1):.1f}" if values[1:] else "")


def disk_bytes(folder):
    total = 0
    with suppress(FileNotFoundError):
        for file in Path(folder).rglob("*"):
            with suppress(FileNotFoundError):
                total += file.stat().st_size
    return total


@dataclass
class Measured:
    result: object
    seconds: float
    private_bytes: int
    peak_disk: int
    final_disk: int


def _status_bytes(pid, field):
    status = dict(
        line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
    )
    return 1024 * int(status[field].split()[0])


def measure(work, folder, *arguments):
    """Run `work(folder, *arguments)` in a new process, sampling its memory and the folder."""
    start, memory, disk = time.perf_counter(), 0, 0
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        job = pool.submit(work, folder, *arguments)
        (process,) = multiprocessing.active_children()
        while not job.done():
            memory = max(memory, _status_bytes(process.pid, "RssAnon"))
            looked = time.perf_counter()
            disk = max(disk, disk_bytes(folder))
            time.sleep(max(0.05, 20 * (time.perf_counter() - looked)))
        return Measured(job.result(), time.perf_counter() - start, memory, disk, disk_bytes(folder))


def measure_and_delete(work, scratch, *arguments):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    try:
        return measure(work, folder, *arguments)
    finally:
        shutil.rmtree(folder)
