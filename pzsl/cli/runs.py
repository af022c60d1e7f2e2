"""`pzsl train`, `eval`, `ablate`, `compare` and `demo`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Context, Option, Typer

from pzsl.choices import Loss, Placement, Precision
from pzsl.cli.options import (
    Address,
    AsJson,
    Encoder,
    Gpus,
    GraphStore,
    MovedData,
    MovedGraph,
    Threads,
    Wait,
    Workers,
    folder_option,
)

app = Typer()

Preset = Annotated[str, Option(help="default, paper-short or paper.")]
Settings = Annotated[Path | None, Option("--config", help="A TOML file of settings.")]
Data = Annotated[Path, folder_option("DATA", "The prepared data.")]


@app.command()
def train(
    graph: GraphStore,
    data: Data,
    out: Annotated[Path, folder_option("RUN", "The run's folder.", writes=True)],
    preset: Preset = "default",
    config: Settings = None,
    steps: int | None = None,
    seed: int | None = None,
    loss: Loss | None = None,
    hierarchy: Annotated[
        str | None, Option(metavar="FILE", help="For --loss hex. [default: the store's hypernyms]")
    ] = None,
    captions: Annotated[bool | None, Option(help="Train a captioner too, for --describe.")] = None,
    encoder: Encoder = None,
    precision: Precision | None = None,
    workers: Annotated[
        int, Option(min=1, max=1 << 16, help="DDP workers; more than one uses Ray.")
    ] = 1,
    threads: Threads = None,
    gpus: Gpus = None,
    address: Address = None,
    wait: Wait = 0,
    placement: Placement = "auto",
    samplers: Annotated[
        int | None,
        Option(min=1, max=4096, help="Actors. [default: one a worker, or a node if partitioned]"),
    ] = None,
    checkpoint_seconds: Annotated[float, Option(min=0, help="Between checkpoints.")] = 30,
) -> None:
    """Train a model. The same command again resumes it."""
    from pzsl.training.config import make_config

    settings = make_config(
        preset,
        config,
        steps=steps,
        seed=seed,
        loss=loss,
        hierarchy=hierarchy,
        captions=captions,
        encoder=encoder,
        precision=precision,
    )

    from pzsl.compute import Compute
    from pzsl.training.train import train
    from pzsl.training.trainers import Sampling

    compute = Compute(address=address, workers=workers, threads=threads, gpus=gpus, wait=wait)
    train(graph, data, out, settings, compute, Sampling(placement, samplers), checkpoint_seconds)
    print(f"{out}: trained for {settings.steps:,} steps")


@app.command("eval")
def evaluate(
    run: Path,
    as_json: AsJson = False,
    graph: MovedGraph = None,
    data: MovedData = None,
) -> None:
    """Print Hit@k on seen and unseen predicates, beside the blind baselines."""
    from pzsl.evaluation.evaluate import evaluate
    from pzsl.evaluation.table import results_table
    from pzsl.training.run import Run

    results = evaluate(Run.load(run, graph, data))
    print(json.dumps(results) if as_json else results_table(results))


@app.command("compare", help="Compare the default with every other method, over several splits.")
@app.command(help="Run the paper's Tables 1 and 2 over several splits.")
def ablate(
    context: Context,
    graph: GraphStore,
    data: Data,
    out: Annotated[Path, folder_option("DIR", "The folder for all the runs.", writes=True)],
    splits: Annotated[int | None, Option(min=1, max=100, help="[default: 3; 5 to compare]")] = None,
    rows: Annotated[str, Option(help="Names or numbers of rows, with commas. [default: all]")] = "",
    preset: Annotated[str | None, Option(help="[default: paper-short; default to compare]")] = None,
    config: Settings = None,
    steps: int | None = None,
    seed: int | None = None,
    encoder: Encoder = None,
    other_encoder: Annotated[
        str | None, Option(help="For one row. [default: all-MiniLM-L6-v2, if --encoder is not]")
    ] = None,
    as_json: AsJson = False,
    workers: Workers = None,
    threads: Threads = None,
    gpus: Gpus = None,
    address: Address = None,
    wait: Wait = 0,
) -> None:
    from pzsl.training.config import make_config

    compares, options = context.info_name == "compare", {"steps": steps, "seed": seed}
    preset = preset or ("default" if compares else "paper-short")
    settings = make_config(preset, config, encoder=encoder, **options)

    from pzsl.ablation.ablate import ablate
    from pzsl.compute import Compute

    ablation = ablate(
        graph,
        data,
        out,
        settings,
        splits=splits or (5 if compares else 3),
        baseline=make_config("paper-short", None, **options | {"seed": settings.seed})
        if compares
        else None,
        rows=rows.replace(",", " ").lower().split(),
        other_encoder=other_encoder,
        compute=Compute(
            address=address, workers=workers, threads=threads, gpus=gpus, wait=wait, fill=True
        ),
    )
    print(json.dumps(ablation.as_json()) if as_json else "\n\n".join(map(str, ablation.tables())))


@app.command()
def demo(out: Annotated[Path, folder_option("DIR", "The folder to work in.", writes=True)]) -> None:
    """Run the whole chain on WordNet and generated scenes."""
    from pzsl.demo import run_demo

    print(run_demo(out))
