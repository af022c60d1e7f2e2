"""`pzsl graph ...`"""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from pzsl.cli.options import (
    Address,
    AsJson,
    Encoder,
    Gpus,
    Overwrite,
    Threads,
    Wait,
    Workers,
    check_unused,
    lasting,
)

app = Typer(help="Build and inspect graph stores.", no_args_is_help=True)


def _column(what: str) -> Any:
    return Option(metavar="COLUMN", help=f"The column of {what}: its name, or number from 1.")


@app.command()
def build(
    sources: Annotated[list[str], Argument(help="`wordnet`, or edge files or their folders.")],
    out: Annotated[
        str, Option(metavar="STORE", help="A path or URL for the store.", callback=lasting)
    ],
    shards: Annotated[int, Option(help="Parts that samplers can own.")] = 4,
    memory: Annotated[str, Option(help="The memory to stay within.")] = "2GB",
    reverse: Annotated[bool, Option("--reverse", help="Add each edge's reverse.")] = False,
    compress: Annotated[bool, Option("--compress", help="Compress the chunks.")] = False,
    overwrite: Overwrite = False,
    src: Annotated[str | None, _column("sources")] = None,
    dst: Annotated[str | None, _column("destinations")] = None,
    type: Annotated[str | None, _column("edge types, or `none`")] = None,
    weight: Annotated[str | None, _column("weights, or `none`")] = None,
    separator: Annotated[str | None, Option(help="A character, `tab` or `space`.")] = None,
    header: Annotated[bool | None, Option(help="Whether there is a header row.")] = None,
    comments: Annotated[bool, Option(help="Whether # starts a comment line.")] = True,
    num_nodes: Annotated[int | None, Option(min=0, help="Keep integer ids below this.")] = None,
    text: Annotated[Path | None, Option(help="A table or .npy of node text.")] = None,
    features: Annotated[
        list[str] | None, Option(metavar="NAME=FILE", help="A table or .npy. Repeatable.")
    ] = None,
    closure: Annotated[int | None, Option(help="WordNet: join pairs within K hops.")] = None,
    relations: Annotated[str | None, Option(help="WordNet: paper, all, or a list.")] = None,
    address: Address = None,
    workers: Workers = None,
    wait: Wait = 0,
) -> None:
    """Build a store from WordNet, or from CSV, TSV, Parquet, NumPy, N-Triples or ConceptNet."""
    import graphstore
    from graphstore.memory import parse_size
    from pzsl.compute import Compute

    columns = _given(src=src, dst=dst, type=type, weight=weight)
    for_files = _given(separator=separator, header=header, num_nodes=num_nodes, text=text)
    for_wordnet = _given(
        closure=closure, relations=relations and relations.replace(",", " ").split()
    )
    options = _given(
        shards=shards, memory=memory, reverse=reverse, compress=compress, overwrite=overwrite
    )
    is_wordnet = sources == ["wordnet"]
    for name in columns | for_files | _given(features=features) if is_wordnet else for_wordnet:
        source = "WordNet" if is_wordnet else "edge files"
        raise graphstore.InputError(f"--{name.replace('_', '-')} does not apply to {source}")
    named = {name: file for name, _, file in (each.partition("=") for each in features or ())}
    if len(named) < len(features or ()) or not all(named.values()):
        raise graphstore.InputError("--features takes NAME=FILE, with each name once")
    compute = Compute(address=address, workers=workers, gpus=0, wait=wait)
    checks: dict[str, Any] = {
        "read": [] if is_wordnet else sources,
        "write": [out],
        "modules": ["numba", "pyarrow"],
    }
    with compute.spreading(parse_size(memory), **checks) as options["spread"]:
        if is_wordnet:
            graph = graphstore.build_wordnet(out, **for_wordnet, **options)
        else:
            for_files |= {"columns": columns, "comments": comments, "features": named}
            graph = graphstore.from_files(sources, out, **for_files, **options)
    merged = f", {graph.duplicates_merged:,} duplicates merged" if graph.duplicates_merged else ""
    print(f"{out}: {graph.num_nodes:,} nodes, {graph.num_edges:,} edges{merged}")


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@app.command()
def info(store: str, as_json: AsJson = False) -> None:
    """Print a store's size, edge types and features."""
    import graphstore

    graph = graphstore.open(store)
    counts = "num_nodes", "num_edges", "duplicates_merged", "num_shards"
    names = *counts, "edge_types", "weighted", "compressed", "fingerprint"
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
def embed(
    store: Annotated[str, Argument(callback=lasting)],
    encoder: Encoder = None,
    overwrite: Overwrite = False,
    address: Address = None,
    workers: Workers = None,
    threads: Threads = None,
    gpus: Gpus = None,
    wait: Wait = 0,
) -> None:
    """Embed every node's text into the store, as the features `text`."""
    import graphstore
    from pzsl.compute import Compute
    from workers.text import embed_graph, encoder_for

    graph = graphstore.open(store)
    model = encoder_for(graph, encoder)
    compute = Compute(address=address, workers=workers, threads=threads, gpus=gpus, wait=wait)
    with compute.running_models(read=model.files, modules=model.modules) as model.spread:
        embed_graph(graph, model, overwrite)
    rows, dim = graph.features("text").shape
    print(f"{store}: {rows:,} vectors of {dim} dimensions")


@app.command()
def skip_gram(
    store: Annotated[str | None, Argument(help="Learn from its nodes' names and text.")] = None,
    *,
    out: Annotated[Path, Option(metavar="FILE", help="For the vectors.", callback=lasting)],
    corpus: Annotated[Path | None, Option(help="Learn from this plain text.")] = None,
    dim: Annotated[int, Option(min=2, max=4096)] = 128,
    epochs: Annotated[int, Option(min=1, max=10_000)] = 15,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train word vectors for --encoder, with no download. The same command again resumes it."""
    from itertools import chain

    import graphstore
    from workers.text.skip_gram import corpus_lines, glosses, train_skip_gram

    if not (store or corpus):
        raise graphstore.InputError("give a store, a --corpus, or both")
    if out.is_dir() or (corpus and out.resolve() == corpus.resolve()):
        raise graphstore.InputError(f"{out}: is a folder or the corpus; choose another path")
    check_unused(out, overwrite)
    texts = chain(
        glosses(graphstore.open(store)) if store else (), corpus_lines(corpus) if corpus else ()
    )
    count = train_skip_gram(texts, out, dim=dim, epochs=epochs, seed=seed)
    print(f"{out}: {count:,} words of {dim} dimensions")
