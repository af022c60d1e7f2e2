"""`pzsl train`: start or resume a run."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import graphstore
from cluster.tensor_files import load_tree
from graphstore import Graph
from graphstore.progress import note, progress
from graphstore.sources import USAGE
from graphstore.storage.atomic import Marker, atomic_folder, locked
from pzsl.captions.sentences import Sentences
from pzsl.compute import Compute
from pzsl.data.dataset import Dataset
from pzsl.data.nodes import has_synsets
from pzsl.data.split import choose_pretend_unseen
from pzsl.hex.building import build_hierarchy
from pzsl.regions.store import regions_fingerprint
from pzsl.training.config import Config
from pzsl.training.export import export
from pzsl.training.first_embeddings import write_vectors
from pzsl.training.monitor import Report
from pzsl.training.run import CHECKPOINT, MANIFEST, MODEL, VECTORS, Fingerprints, Run
from pzsl.training.trainers import Sampling, trainers_for
from workers.text import TextEncoder, encoder_for


def train(
    store: str | Path,
    data: Path,
    out: Path,
    config: Config,
    compute: Compute | None = None,
    sampling: Sampling | None = None,
    checkpoint_seconds: float = 30,
) -> Run:
    graph, dataset = graphstore.open(store), Dataset(data)
    encoder = encoder_for(graph, config.encoder)
    encoders = [encoder, TextEncoder(config.name_encoder) if config.name_encoder else encoder]
    run = _described(graph, dataset, encoders, out, config)
    if is_begun := (out / MANIFEST).exists():
        run.check_resumes(earlier := Run.load(out))
        if run != earlier:  # Its inputs have moved.
            with locked(run.folder, out):
                run.write_manifest(out)
    files = [stage.folder / CHECKPOINT for stage in run.stages]
    total = len(files) * config.steps
    if done := sum(load_tree(file)["step"] for file in files if is_begun and file.exists()):
        note(f"{out}: {done:,} of {total:,} steps are already done")
    if done == total and (run.folder / MODEL).exists():
        return run
    with trainers_for(run, graph, compute or Compute(), sampling or Sampling()) as trainers:
        if not is_begun:
            with (
                atomic_folder(out, Marker(MANIFEST, "fingerprints")) as folder,
                trainers.embedding(encoder) as encoder.spread,
            ):
                write_vectors(folder / VECTORS, run, trainers.sampler, dataset, encoders)
                run.write_manifest(folder)
        with locked(run.folder, out):
            if done < total:
                with _progress(total, done) as show:
                    trainers.train(checkpoint_seconds, show)
            export(run, trainers.sampler)
    return run


def _described(
    graph: Graph, dataset: Dataset, encoders: list[TextEncoder], out: Path, config: Config
) -> Run:
    graph.planner.plan(config.fanouts, {})
    encoder, for_names = encoders
    language = TextEncoder(config.language_model, masked=True)
    if config.language_prior and has_synsets(graph):
        language.encode(["the"])  # It is next needed after training, too late to find it missing.
    names = {
        "encoder": encoder.name,
        "name_encoder": for_names.name,
        "language_model": language.name,
        "hierarchy": config.hierarchy and str(Path(config.hierarchy).resolve()),
    }
    hierarchy = None
    if config.has_hierarchy:
        hierarchy = build_hierarchy(graph, dataset, config.hierarchy, config.loss == "hex")
    run = Run(
        folder=out.resolve(),
        config=config.model_copy(update=names),
        graph=graph.path,
        data=dataset.folder,
        fingerprints=Fingerprints(
            graph=graph.fingerprint,
            data=dataset.fingerprint,
            encoder=encoder.fingerprint,
            name_encoder=for_names.fingerprint,
            language_model=language.fingerprint,
            regions=regions_fingerprint(dataset),
        ),
        pretend_unseen=choose_pretend_unseen(dataset, config.seed) if config.calibrate else [],
        hierarchy=hierarchy,
    )
    if config.captions:
        said, total = len(Sentences(dataset, run.has_pixels).rows), len(dataset.rows("train"))
        note(f"Captions learn from {said:,} of {total:,} training triplets")
    if run.pretend_unseen:
        note(
            f"A pilot run goes first, to calibrate on {len(run.pretend_unseen)} held-out predicates"
        )
    elif config.calibrate:
        note(f"{dataset.folder} is too small to calibrate on")
    if config.prior and has_synsets(graph) and USAGE not in graph.feature_names:
        note(f"{graph.path} has no {USAGE!r} features, so unseen predicates get no frequency prior")
    if not run.has_pixels:
        geometry = "" if dataset.boxes is None else " and box geometry"
        note(f"{dataset.folder} has no region features: training on entity names{geometry}")
    return run


@contextmanager
def _progress(steps: int, done: int) -> Iterator[Callable[[Report], None]]:
    with progress("Training", steps, "steps", done) as bar:

        def show(report: Report) -> None:
            waiting = f"{report.waiting:.0%} waiting for samples"
            bar.set_postfix_str(f"loss={report.loss:.3f}, {waiting}", refresh=False)
            if bar.n == done:  # Starting up is no guide to the time left.
                bar.last_print_t = time.time() - (report.steps_done - done) * report.seconds_a_step
            bar.update(report.steps_done - bar.n)

        yield show
