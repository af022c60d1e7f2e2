"""The `pzsl` command. Each subcommand imports what it needs, so that `--help` is quick."""

import atexit
import gc
import sys

import typer

from pzsl.cli import bench, data, graph, jobs, runs, use

app = typer.Typer(
    help="Train on large graphs, and recognise visual predicates never seen in training.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(graph.app, name="graph")
app.add_typer(data.app, name="data")
app.add_typer(bench.app, name="bench")
app.add_typer(jobs.app, name="jobs")
app.add_typer(runs.app)
app.add_typer(use.app)
app.command(context_settings={"allow_interspersed_args": False})(jobs.submit)


def main() -> None:
    gc.set_threshold(50_000)  # Needless collections are a good part of importing torch.
    atexit.register(gc.freeze)  # The last of them would take a second.
    try:
        app(prog_name="pzsl")
    except OSError as error:
        sys.exit(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        )
    except ValueError as error:
        from graphstore.errors import InputError

        if not isinstance(error, InputError):
            raise
        sys.exit(f"error: {error}")
