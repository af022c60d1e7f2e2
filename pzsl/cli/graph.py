"""`pzsl graph ...`"""

import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from pzsl.cli.options import AsJson, Encoder, Overwrite

app = Typer(help="Build and inspect graph stores.", no_args_is_help=True)


@app.command()
def build(
    source: Annotated[Literal["wordnet"], Argument(help="The knowledge base.")],
    out: Annotated[Path, Option(metavar="STORE", help="The store to make.")],
    shards: Annotated[int, Option(min=1, help="Parts that samplers can own.")] = 4,
    overwrite: Overwrite = False,
) -> None:
    """Build a store."""
    from graphstore.sources.wordnet import build_wordnet

    graph = build_wordnet(out, shards=shards, overwrite=overwrite)
    print(f"{out}: {graph.num_nodes:,} nodes, {graph.num_edges:,} edges")


@app.command()
def info(store: str, as_json: AsJson = False) -> None:
    """Print a store's size, edge types and features."""
    import graphstore

    graph = graphstore.open(store)
    names = ("num_nodes", "num_edges", "num_shards", "edge_types", "fingerprint")
    facts = {name: getattr(graph, name) for name in names}
    facts["features"] = {name: graph.features(name).shape for name in graph.feature_names}
    lines = (f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in facts.items())
    print(json.dumps(facts) if as_json else "\n".join(lines))


@app.command()
def neighbors(
    store: str,
    name: str,
    edge_type: Annotated[str | None, Option("--type", help="Only edges of this type.")] = None,
) -> None:
    """Print the sources of the edges into a node, a name a line."""
    import graphstore

    graph = graphstore.open(store)
    for neighbor in graph.names(graph.neighbors(graph.ids([name])[0], edge_type)):
        print(neighbor)


@app.command()
def verify(store: str) -> None:
    """Check every file of a store against its checksum."""
    import graphstore

    graphstore.open(store).verify()
    print(f"{store}: whole")


@app.command()
def embed(store: str, encoder: Encoder = None, overwrite: Overwrite = False) -> None:
    """Embed every node's text into the store, as the features `text`."""
    import graphstore
    from workers.text import embed_graph, encoder_for

    graph = graphstore.open(store)
    embed_graph(graph, encoder_for(graph, encoder), overwrite)
    rows, dim = graph.features("text").shape
    print(f"{store}: {rows:,} vectors of {dim} dimensions")
