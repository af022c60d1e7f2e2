"""Time every command and public call on a small input, a usual one, and one ten times that.

python benchmarks/interfaces.py SCRATCH_FOLDER [--sizes small usual]
"""

import argparse
import os
import shutil
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from interface.calls import calls
from interface.commands import COMMANDS
from interface.inputs import SIZES, generate
from measure import run_pzsl

import graphstore
from graphstore.cache import cache_folder
from graphstore.progress import note
from pzsl.tables import Table


def time_size(folder, size):
    """Yields (name, seconds, peak bytes). Calls share a process, and so have no peak of theirs."""
    generate(folder, size, graphstore.open(folder.parent / "wordnet.zarr"))
    for name, command in COMMANDS.items():
        yield f"`{name}`", *run_pzsl(*command.split(), folder=folder)
        shutil.rmtree(cache_folder("text"))
    for name, call in calls(folder):
        start = time.perf_counter()
        call()
        yield name, time.perf_counter() - start, None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=[*SIZES])
    options, cells = parser.parse_args(), defaultdict(list)
    with tempfile.TemporaryDirectory(dir=options.scratch) as temporary:
        scratch, wordnet = Path(temporary).absolute(), cache_folder("wordnet")
        os.environ["PZSL_CACHE"] = str(scratch)  # So that no command finds its text embedded.
        (scratch / "wordnet").symlink_to(wordnet)
        seconds, _ = run_pzsl("graph", "build", "wordnet", "--out", scratch / "wordnet.zarr")
        for turn, size in enumerate(["small", *options.sizes]):  # The first compiles the kernels.
            (folder := scratch / str(turn)).mkdir()
            for name, taken, peak in time_size(folder, SIZES[size]):
                cell = f"{taken:.{1 if taken > 2 else 3}f}" + (
                    f" ({peak / 1e9:.2f})" if peak else ""
                )
                note(f"{size}: {name}: {cell}")
                cells[name] += [cell] * bool(turn)
            shutil.rmtree(folder)
    title = f"Seconds (peak GB). `graph build wordnet` takes {seconds:.1f} s."
    print(Table(title, ["", *options.sizes], [[name, *row] for name, row in cells.items()]))


if __name__ == "__main__":
    main()
