"""`pzsl ablate` and `compare`: train and evaluate each row on each split. Run again, it goes on."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import graphstore
from graphstore import Graph, InputError
from graphstore.files import read_json
from graphstore.progress import note, progress
from graphstore.storage.atomic import Marker, atomic_folder, locked, replace_file
from pzsl.ablation.results import FORMAT_VERSION, MANIFEST, RESULTS, Ablation
from pzsl.ablation.rows import row_configs
from pzsl.compute import Compute
from pzsl.data.dataset import MANIFEST as SPLIT
from pzsl.data.dataset import Dataset
from pzsl.data.prepare import prepare
from pzsl.evaluation.evaluate import evaluate
from pzsl.regions.store import regions_fingerprint
from pzsl.training.config import Config
from pzsl.training.loop import DivergedError
from pzsl.training.train import train
from pzsl.training.trainers import MODULES
from workers.text import TextEncoder, encoder_for

_RUN_MEMORY, _RUN_SECONDS = 3_000_000_000, 14 * 24 * 3600


class _Task(NamedTuple):
    graph: str
    data: Path
    out: Path
    config: Config


def ablate(
    store: str | Path,
    data: Path,
    out: Path,
    config: Config,
    *,
    splits: int = 3,
    rows: Sequence[str] = (),
    other_encoder: str | None = None,
    compute: Compute | None = None,
    baseline: Config | None = None,
) -> Ablation:
    """Split 0 is that of `data`; the others add to its seed, and to the run's.

    With a `baseline`, the rows are the methods, and not those of the paper's Table 1.
    """
    graph, dataset, out = graphstore.open(store), Dataset(data), out.resolve()
    # Files by their full names, since workers start in another folder.
    for_names = config.name_encoder and TextEncoder(config.name_encoder).name
    encoders = {"encoder": encoder_for(graph, config.encoder).name, "name_encoder": for_names}
    encoders["language_model"] = TextEncoder(config.language_model).name
    hierarchy = config.hierarchy and str(Path(config.hierarchy).resolve())
    config = config.model_copy(update=encoders | {"hierarchy": hierarchy})
    configs = row_configs(config, rows, other_encoder and TextEncoder(other_encoder).name, baseline)
    _begin(out, graph, dataset, config, "methods" if baseline else "paper")
    with locked(out, out):
        tasks = []
        for split in range(splits):
            folder = _split(dataset, graph, out / f"data-{split}", split)
            for name, each in configs.items():
                seeded = each.model_copy(update={"seed": each.seed + split})
                tasks.append(_Task(graph.path, folder, out / f"{name}-{split}", seeded))
        held_out = {
            tuple(read_json(task.data / SPLIT)["unseen"]) for task in tasks[:: len(configs)]
        }
        if len(held_out) < splits:
            note("Some splits hold out the same predicates, so their spread is only that of seeds")
        # The longest first, so that no worker is left with one of them at the end.
        left = sorted((task for task in tasks if not _is_done(task)), key=_cost, reverse=True)
        if left:
            _run_all(left, len(tasks), out, compute or Compute(fill=True))
    return Ablation.load(out, list(configs), splits)


def _begin(out: Path, graph: Graph, dataset: Dataset, config: Config, study: str) -> None:
    identity = {
        "study": study,
        "graph": graph.fingerprint,
        "data": dataset.fingerprint,
        "regions": regions_fingerprint(dataset),
        **config.model_dump(),
    }
    if not (out / MANIFEST).exists():
        with atomic_folder(out, Marker(MANIFEST, "base")) as folder:
            record = {"format_version": FORMAT_VERSION, "base": identity}
            (folder / MANIFEST).write_text(json.dumps(record, indent=1))
    _check_same(out, Ablation.base_of(out), identity)


def _check_same(folder: Path, theirs: dict[str, Any], ours: dict[str, Any]) -> None:
    for name, value in ours.items():
        if theirs.get(name) != value:
            raise InputError(
                f"{folder}: was made with another {name} ({theirs.get(name)}, not {value}); "
                "choose another --out"
            )


def _split(dataset: Dataset, graph: Graph, folder: Path, number: int) -> Path:
    manifest = dataset.manifest
    if not folder.exists():
        choice = {"pool": manifest["pool"]} if manifest["pool"] else {"unseen": manifest["unseen"]}
        seed, drop_leaks = manifest["seed"] + number, manifest["drop_leaks"]
        prepare(dataset.folder, graph, folder, seed=seed, drop_leaks=drop_leaks, **choice)
    return folder


def _is_done(task: _Task) -> bool:
    if not (file := task.out / RESULTS).exists():
        return False
    _check_same(task.out, Ablation.results_in(file)["config"], task.config.model_dump())
    return True


def _cost(task: _Task) -> float:
    config = task.config
    neighbours = config.fanout if isinstance(config.fanout, int) else 10
    labels = 100 + config.negatives / 2 if config.loss in ("unbalanced", "literal") else 300
    return config.steps * (1 + config.calibrate) * labels * abs(neighbours) ** (config.layers / 2)


def _run_all(tasks: list[_Task], total: int, out: Path, compute: Compute) -> None:
    names = {name for task in tasks for name in (task.config.encoder, task.config.name_encoder)}
    encoders = [TextEncoder(name) for name in names if name]
    checks = {
        "read": [tasks[0].graph, *(file for each in encoders for file in each.files)],
        "write": [out],
        "modules": [*MODULES, *(module for each in encoders for module in each.modules)],
    }
    if not compute.uses_ray:
        compute.set_up_here()
    with (
        compute.spreading(_RUN_MEMORY, timeout=_RUN_SECONDS, **checks) as spread,
        progress("Ablation", total, "runs", total - len(tasks)) as bar,
    ):
        for _ in spread(_run, tasks):
            bar.update()


def _run(task: _Task) -> None:
    start = time.monotonic()
    try:
        results = evaluate(train(*task, Compute(here=True)))
    except DivergedError:  # A finding, and no reason to stop the other rows.
        results = {"diverged": True}
    results |= {"config": task.config.model_dump(), "seconds": time.monotonic() - start}
    replace_file(task.out / RESULTS, json.dumps(results).encode())
