"""A dataset's hierarchy, from the store's hypernyms or from the user's file."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse

from graphstore import Graph, InputError
from graphstore.progress import note
from pzsl.data.dataset import Dataset
from pzsl.data.nodes import SYNSET, has_synsets, node_named
from pzsl.data.phrases import Phrase, Wording
from pzsl.data.readers.label_graph import read_links
from pzsl.data.triplet import clean_name
from pzsl.hex.graph import MOST_LABELS, HexGraph
from pzsl.hex.hierarchy import HYPERNYM, Hierarchy
from pzsl.hex.junction import junction_tree

_NAMED = 8


def build_hierarchy(graph: Graph, dataset: Dataset, file: str | None, is_exact: bool) -> Hierarchy:
    """Whatever is wrong with it is refused here, before training. Only training pairs count."""
    true = dataset.true_of_pairs("train").astype(np.int32)
    pairs = zip(*sparse.triu(true.T @ true, 1).nonzero(), strict=True)
    together = sorted((dataset.predicates[i], dataset.predicates[j]) for i, j in pairs)
    hierarchy = Hierarchy(parents={}, exclusions=[], together=together, coarse=[], phrases={})
    if file:
        hierarchy = _from_file(hierarchy, Path(file), graph, dataset)
    try:
        if not file:
            hierarchy = _from_store(hierarchy, graph, dataset)
        whole = hierarchy.graph(dataset.predicates + hierarchy.coarse)
        _check_allows(whole, together)
        if is_exact:
            junction_tree(whole)
    except InputError as error:
        raise InputError(f"{file or graph.path}: {error}") from None
    coarse, more = hierarchy.coarse, ", ..." * (len(hierarchy.coarse) > _NAMED)
    note(
        f"{len(coarse):,} coarse labels join the data's ({', '.join(coarse[:_NAMED])}{more}); "
        f"exclusions are {'only those given' if hierarchy.exclusions else 'inferred from training'}"
    )
    return hierarchy


def _from_store(hierarchy: Hierarchy, graph: Graph, dataset: Dataset) -> Hierarchy:
    if HYPERNYM not in graph.edge_types:
        raise InputError(f"has no {HYPERNYM} edges; give --hierarchy")
    labels = {name: dataset.predicate_phrases.get(name) for name in dataset.predicates}
    nodes = {name: phrase.node if phrase else name for name, phrase in labels.items()}
    hierarchy = hierarchy.joined_by(graph, {name: node for name, node in nodes.items() if node})
    # Of the ancestors, those where seen predicates meet: any other would only repeat its child.
    seen, others = dataset.predicates[: dataset.num_seen], sorted(hierarchy.parents.keys() - labels)
    every = HexGraph.of(seen + others, hierarchy.parents)
    seen_under = every.implies[: len(seen)].sum(axis=0)
    most_in_a_child = every.parents.multiply(seen_under[:, None]).max(axis=0).toarray().ravel()
    meets = (seen_under > most_in_a_child)[len(seen) :]
    return replace(
        hierarchy, coarse=[name for name, kept in zip(others, meets, strict=True) if kept]
    )


def _from_file(hierarchy: Hierarchy, file: Path, graph: Graph, dataset: Dataset) -> Hierarchy:
    rows, named = read_links(file), _naming(file, graph, dataset)
    # Before they are looked up, and allowing for a few spellings of each.
    if len(spellings := {each for row in rows for each in row if each}) > 3 * MOST_LABELS:
        raise InputError(f"{file}: {len(spellings):,} labels are over the limit of {MOST_LABELS:,}")
    parents: dict[str, set[str]] = {named(each): set() for each in sorted(spellings)}
    for label, parent, excluded in rows:
        for other in filter(None, [parent, excluded]):
            if named(other) == named(label):
                raise InputError(f"{file}: links {label} to {other}, but both are {named(label)}")
        parents[named(label)].update([named(parent)] if parent else ())
    coarse = sorted(parents.keys() - dataset.predicates)
    if len(coarse) == len(parents):
        raise InputError(f"{file}: names no predicate of the data, such as {dataset.predicates[0]}")
    above = set[str]().union(*parents.values())
    if stray := [name for name in coarse if name not in above]:
        if unplaced := [name for name in stray if not parents[name]]:
            raise InputError(
                f"{file}: {unplaced[0]} is no predicate of the data, and has no parent or child"
            )
        note(f"{file}: {len(stray):,} leaves, such as {stray[0]!r}, are not in the data")
    return replace(
        hierarchy,
        parents={name: sorted(each) for name, each in sorted(parents.items())},
        exclusions=sorted({(named(r.label), named(r.excludes)) for r in rows if r.excludes}),
        coarse=coarse,
        phrases={name: Phrase(name) for name in coarse if graph.find([name])[0] < 0},
    )


def _naming(file: Path, graph: Graph, dataset: Dataset) -> Callable[[str], str]:
    """A predicate goes by its class or by the data's words; another label is a node or a phrase."""
    key, classes = Wording(graph).key, dict[str, set[str]]()
    for name in dataset.predicates:
        for spelling in [clean_name(name), *dataset.manifest["predicate_names"][name]]:
            classes.setdefault(key(spelling), set()).add(name)

    @cache
    def named(text: str) -> str:
        if not clean_name(text):
            raise InputError(f"{file}: {text!r} names no label")
        node, found = node_named(graph, text), sorted(classes.get(key(clean_name(text)), ()))
        for name in text, clean_name(text), node:
            if name in found or name in dataset.predicates:
                return name
        if found[1:]:
            raise InputError(f"{file}: {text} could be {' or '.join(found)}")
        if not (found or node) and SYNSET.fullmatch(text) and has_synsets(graph):
            raise InputError(f"{file}: {graph.path} has no node {text}")
        if not (found or node) and set(text) & set(",;|"):
            raise InputError(f"{file}: {text!r} looks like several labels; give a row for each")
        return found[0] if found else node or clean_name(text)

    return named


def _check_allows(graph: HexGraph, together: list[tuple[str, str]]) -> None:
    place = {name: i for i, name in enumerate(graph.labels)}
    for first, second in together:
        if graph.excludes[place[first], place[second]]:
            raise InputError(f"{first} excludes {second}, but a training pair has both")
