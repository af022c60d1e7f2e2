"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from pzsl import choices


def lasting(place: Any) -> Any:
    """Checks a place that a command will write to."""
    from cluster.job_setting import check_lasts

    if place:
        check_lasts(place)
    return place


def check_unused(file: Path, overwrite: bool) -> None:
    from graphstore import InputError

    if file.exists() and not overwrite:
        raise InputError(f"{file}: already exists; choose another path, or pass --overwrite")


def folder(text: str) -> Path:
    """`Path` would quietly turn a URL into a folder of that name."""
    if "://" in str(text):
        raise BadParameter(f"{text}: only stores may be at a URL; give a folder")
    return Path(text)


def folder_option(metavar: str, help: str, writes: bool = False) -> Any:
    return Option(metavar=metavar, help=help, parser=folder, callback=lasting if writes else None)


AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is already there.")]
GraphStore = Annotated[str, Option("--graph", metavar="STORE", help="The graph store.")]
MovedGraph = Annotated[str | None, Option(help="Where the store is now, if it moved.")]
MovedData = Annotated[Path | None, Option(help="Where the data is now, if it moved.")]
BoxFormat = Annotated[
    choices.BoxFormat | None,
    Option(help="What the four numbers of a box field are, in pixels."),
]
Encoder = Annotated[
    str | None,
    Option(
        help="A sentence-transformers model, or a GloVe file. [default: the one that embedded "
        "the store, else sentence-transformers/all-MiniLM-L6-v2]"
    ),
]
Address = Annotated[str | None, Option(help="The HOST:PORT of a Ray cluster that this node is in.")]
Workers = Annotated[
    int | None,
    Option(min=1, max=1 << 16, help="Ray workers. [default: on a cluster, all that fit]"),
]
Threads = Annotated[int | None, Option(min=1, max=1024, help="CPUs for each worker.")]
Gpus = Annotated[
    float | None, Option(min=0, max=1, help="GPUs for each worker. [default: any there are]")
]
Wait = Annotated[
    float, Option(min=0, max=1e6, help="Seconds to wait for a busy or growing cluster.")
]
