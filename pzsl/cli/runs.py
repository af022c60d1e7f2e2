"""`pzsl train`, `eval` and `demo`."""

import dataclasses
import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Option, Typer

from pzsl.cli.options import (
    Address,
    AsJson,
    Encoder,
    Gpus,
    GraphStore,
    Threads,
    Wait,
    folder_option,
)

app = Typer()


@app.command()
def train(
    graph: GraphStore,
    data: Annotated[Path, folder_option("DATA", "The prepared data.")],
    out: Annotated[Path, folder_option("RUN", "The run's folder.", writes=True)],
    preset: Annotated[str, Option(help="paper-short or paper.")] = "paper-short",
    config: Annotated[Path | None, Option(help="A TOML file of settings.")] = None,
    steps: int | None = None,
    seed: int | None = None,
    loss: Literal["unbalanced", "softmax"] | None = None,
    encoder: Encoder = None,
    precision: Literal["auto", "float32", "bfloat16"] | None = None,
    workers: Annotated[
        int, Option(min=1, max=1 << 16, help="DDP workers; more than one uses Ray.")
    ] = 1,
    threads: Threads = None,
    gpus: Gpus = None,
    address: Address = None,
    wait: Wait = 0,
    placement: Literal["auto", "replicated", "partitioned"] = "auto",
    samplers: Annotated[
        int | None,
        Option(min=1, max=4096, help="Actors. [default: one a worker, or a node if partitioned]"),
    ] = None,
    checkpoint_seconds: Annotated[float, Option(min=0, help="Between checkpoints.")] = 30,
) -> None:
    """Train a model. The same command again resumes it."""
    from pzsl.training.config import make_config

    settings = make_config(
        preset, config, steps=steps, seed=seed, loss=loss, encoder=encoder, precision=precision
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
    graph: Annotated[str | None, Option(help="Where the store is now, if it moved.")] = None,
    data: Annotated[Path | None, Option(help="Where the data is now, if it moved.")] = None,
) -> None:
    """Print Hit@k on seen and unseen predicates, beside the blind baselines."""
    from pzsl.evaluation.evaluate import evaluate
    from pzsl.evaluation.table import results_table
    from pzsl.training.run import Run

    saved = Run.load(run)
    results = evaluate(
        dataclasses.replace(saved, graph=graph or saved.graph, data=data or saved.data)
    )
    print(json.dumps(results) if as_json else results_table(results))


@app.command()
def demo(out: Annotated[Path, folder_option("DIR", "The folder to work in.", writes=True)]) -> None:
    """Run the whole chain on WordNet and generated scenes."""
    from pzsl.demo import run_demo

    print(run_demo(out))
