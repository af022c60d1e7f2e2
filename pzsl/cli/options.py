"""Options that several commands share."""

from typing import Annotated

from typer import Option

AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is already there.")]
GraphStore = Annotated[str, Option("--graph", metavar="STORE", help="The graph store.")]
Encoder = Annotated[
    str | None,
    Option(
        help="A sentence-transformers model, or a GloVe file. [default: the one that embedded "
        "the store, else sentence-transformers/all-MiniLM-L6-v2]"
    ),
]
