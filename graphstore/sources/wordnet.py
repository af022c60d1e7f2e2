"""WordNet 3.0 as a graph of synsets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa

from graphstore.building.edges import Edges
from graphstore.building.options import BuildOptions
from graphstore.building.store_writer import new_store
from graphstore.errors import InputError
from graphstore.graph import Graph
from graphstore.progress import progress
from graphstore.sources import USAGE
from graphstore.sources.closure import MOST_HOPS, closure_edges, closure_size
from graphstore.sources.wordnet_reader import read_wordnet
from graphstore.storage.location import Place
from graphstore.threads import one_ahead

# An edge's type says what its source is to its destination. Each relation has the NLTK methods
# that list the sources, that type, and the type of the edge back.
RELATIONS = {
    "hypernym": ("hypernyms", "hypernym", "hyponym"),
    "part": ("part_meronyms", "part_meronym", "part_holonym"),
    "substance": ("substance_meronyms", "substance_meronym", "substance_holonym"),
    "entailment": ("entailments", "entailment", "entailed_by"),
    "instance": ("instance_hypernyms", "instance_hypernym", "instance_hyponym"),
    "member": ("member_meronyms", "member_meronym", "member_holonym"),
    "cause": ("causes", "effect", "cause"),
    "verb_group": ("verb_groups", "verb_group", "verb_group"),
    "similar": ("similar_tos", "similar", "similar"),
    "also_see": ("also_sees", "also_see", "also_see"),
    "attribute": ("attributes", "attribute", "attribute"),
    "domain": ("topic_domains region_domains usage_domains", "domain", "domain_member"),
    "antonym": ("antonyms", "antonym", "antonym"),
    "derivation": ("derivationally_related_forms", "derivation", "derivation"),
    "pertainym": ("pertainyms", "pertainym", "pertains_to"),
    "lemma": ("", "shared_lemma", "shared_lemma"),
}
PAPER_RELATIONS = ("hypernym", "part", "substance", "entailment", "lemma")
_GROUPS = {"paper": PAPER_RELATIONS, "all": tuple(RELATIONS)}


def build_wordnet(
    path: Place,
    *,
    relations: Sequence[str] = ("paper",),
    closure: int | None = None,
    **options: Any,
) -> Graph:
    """One edge each way for each related pair, typed by the first of `RELATIONS` that holds.

    With `closure`, an edge for each pair within that many hops, typed by the distance.
    """
    chosen = {name for given in relations for name in _GROUPS.get(given, [given])}
    if unknown := chosen - RELATIONS.keys():
        raise InputError(
            f"no relation {unknown.pop()!r}; choose from {', '.join([*_GROUPS, *RELATIONS])}"
        )
    if closure is not None and not 1 <= closure <= MOST_HOPS:
        raise InputError(f"a closure has 1 to {MOST_HOPS} hops, not {closure}")
    settings = BuildOptions(**options)
    if settings.reverse:
        raise InputError("WordNet's edges already run both ways, so --reverse does not apply")
    with new_store(path, settings) as store:
        synsets = _read_synsets()
        count = len(synsets)
        store.write_names(pa.array([synset.name() for synset in synsets]))
        texts = pa.array([synset.definition() for synset in synsets])
        store.write_strings("texts", [texts], count, texts.nbytes)
        edges, edge_types = _edges(synsets, [name for name in RELATIONS if name in chosen])
        if closure is None:
            store.write_edges([edges], count, edge_types, len(edges.src))
        else:
            base = edges.src, edges.dst, count, closure
            distances = list(map(str, range(closure + 1)))
            chunks = one_ahead(closure_edges(*base, settings.spread))
            store.write_edges(chunks, count, distances, closure_size(*base), grouped=True)
        store.finish({USAGE: _usage(synsets)})
    return Graph(path)


def _read_synsets() -> list[Any]:
    synsets = []
    with progress("Reading WordNet", 117_659, "synsets") as bar:
        for synset in read_wordnet().all_synsets():
            synsets.append(synset)
            bar.update()
    return sorted(synsets, key=lambda synset: synset.name())


def _usage(synsets: list[Any]) -> np.ndarray:
    counts = [sum(lemma.count() for lemma in synset.lemmas()) for synset in synsets]
    return np.array(counts, np.int32)


def _edges(synsets: list[Any], relations: list[str]) -> tuple[Edges, list[str]]:
    edge_types = list(dict.fromkeys(name for r in relations for name in RELATIONS[r][1:]))
    typed: dict[tuple[int, int], int] = {}
    for methods, there, back in map(RELATIONS.__getitem__, relations):
        for src, dst in _pointers(synsets, methods) if methods else _shared_lemmas(synsets):
            typed.setdefault((src, dst), edge_types.index(there))
            typed.setdefault((dst, src), edge_types.index(back))
    ends = np.array(list(typed), np.int64).reshape(-1, 2)
    return Edges(ends[:, 0], ends[:, 1], np.array(list(typed.values()))), edge_types


def _pointers(synsets: list[Any], methods: str) -> Iterator[tuple[int, int]]:
    """Some pointers join synsets, some join their lemmas, and some do either."""
    ids = {synset.name(): node for node, synset in enumerate(synsets)}
    for (node, synset), method in product(enumerate(synsets), methods.split()):
        for other in getattr(synset, method, list)():
            yield ids[other.name()], node
        for lemma in synset.lemmas():
            for other in getattr(lemma, method)():
                yield ids[other.synset().name()], node


def _shared_lemmas(synsets: list[Any]) -> Iterator[tuple[int, int]]:
    senses = defaultdict(set)
    for node, synset in enumerate(synsets):
        for lemma in synset.lemma_names():
            senses[lemma.lower()].add(node)
    return ((src, dst) for nodes in senses.values() for src, dst in product(nodes, nodes))
