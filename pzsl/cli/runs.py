"""`pzsl train`, `eval` and `demo`."""

import dataclasses
import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Option, Typer

from pzsl.cli.options import AsJson, Encoder, GraphStore

app = Typer()


@app.command()
def train(
    graph: GraphStore,
    data: Annotated[Path, Option(help="The prepared data.")],
    out: Annotated[Path, Option(metavar="RUN", help="The run's folder.")],
    preset: Annotated[str, Option(help="paper-short or paper.")] = "paper-short",
    config: Annotated[Path | None, Option(help="A TOML file of settings.")] = None,
    steps: int | None = None,
    seed: int | None = None,
    loss: Literal["unbalanced", "softmax"] | None = None,
    encoder: Encoder = None,
    workers: Annotated[int, Option(min=1, help="DDP workers; more than one uses Ray.")] = 1,
    address: Annotated[str | None, Option(help="A Ray cluster to train on.")] = None,
) -> None:
    """Train a model. The same command again resumes it."""
    from pzsl.training.config import make_config

    settings = make_config(preset, config, steps=steps, seed=seed, loss=loss, encoder=encoder)

    from pzsl.training.train import train

    train(graph, data, out, settings, num_workers=workers, address=address)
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
def demo(out: Annotated[Path, Option(metavar="DIR", help="The folder to work in.")]) -> None:
    """Run the whole chain on WordNet and generated scenes."""
    from pzsl.demo import run_demo

    print(run_demo(out))
