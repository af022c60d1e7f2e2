"""`pzsl train`: start or resume a run, here or on Ray."""

import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import cluster
import graphstore
import workers
from cluster.checkpoint import load_tensors
from graphstore import Graph
from graphstore.progress import note, progress
from graphstore.storage.atomic import Marker, atomic_folder, locked
from pzsl.data.dataset import Dataset
from pzsl.regions.store import regions_fingerprint
from pzsl.training.config import Config
from pzsl.training.inputs import write_vectors
from pzsl.training.loop import Report, train_rank
from pzsl.training.run import CHECKPOINT, MANIFEST, VECTORS, Fingerprints, Run
from workers.text import encoder_for


def train(
    store: str | Path,
    data: Path,
    out: Path,
    config: Config,
    *,
    num_workers: int = 1,
    address: str | None = None,
) -> Run:
    """One worker with no cluster address trains in this process; anything else uses Ray."""
    graph = graphstore.open(store)
    run = _start_or_resume(graph, Dataset(data), out, config)
    with locked(run.folder, out):
        checkpoint = run.folder / CHECKPOINT
        done = int(load_tensors(checkpoint)["step"]) if checkpoint.exists() else 0
        if done:
            note(f"{out}: {done:,} of {config.steps:,} steps are already done")
        if done == config.steps:
            return run
        with progress("Training", config.steps, "steps", done) as bar:

            def show(report: Report) -> None:
                bar.set_postfix(loss=f"{report.loss:.3f}", refresh=False)
                bar.update(report.steps_done - bar.n)

            if num_workers == 1 and not (address or os.environ.get("RAY_ADDRESS")):
                train_rank(run, workers.LocalSampler(graph), cluster.Rank(report=show))
            else:
                _train_on_ray(run, num_workers, address, show)
    return run


def _start_or_resume(graph: Graph, dataset: Dataset, out: Path, config: Config) -> Run:
    graph.planner.plan(config.fanouts, {})
    encoder = encoder_for(graph, config.encoder)
    run = Run(
        folder=out.resolve(),
        config=config.model_copy(update={"encoder": encoder.name}),
        graph=graph.path,
        data=dataset.folder,
        fingerprints=Fingerprints(
            graph=graph.fingerprint,
            data=dataset.fingerprint,
            encoder=encoder.fingerprint,
            regions=regions_fingerprint(dataset),
        ),
    )
    if not run.has_pixels:
        geometry = "" if dataset.boxes is None else " and box geometry"
        note(f"{dataset.folder} has no region features: training on entity names{geometry}")
    if (out / MANIFEST).exists():
        run.check_resumes(earlier := Run.load(out))
        if run != earlier:  # Its inputs have moved.
            run.write_manifest(out)
    else:
        with atomic_folder(out, Marker(MANIFEST, "fingerprints")) as folder:
            write_vectors(folder / VECTORS, run, graph, dataset, encoder)
            run.write_manifest(folder)
    return run


def _train_on_ray(
    run: Run, num_workers: int, address: str | None, show: Callable[[Report], None]
) -> None:
    note(f"Starting sampler actors and {num_workers} DDP worker(s) on Ray")
    # Ray prints some of its warnings to stdout.
    with (
        redirect_stdout(sys.stderr),
        cluster.connect(address),
        workers.SamplerPool(run.graph, actors=num_workers) as pool,
    ):
        work = partial(train_rank, run, pool)
        cluster.launch(work, num_workers, on_report=show, shared_folder=run.folder)
