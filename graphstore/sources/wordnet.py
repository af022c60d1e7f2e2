"""WordNet 3.0 as a graph of synsets."""

import os
from collections import defaultdict
from itertools import product

import numpy as np

from graphstore.builder import build
from graphstore.graph import Graph
from graphstore.progress import progress
from graphstore.sources.wordnet_reader import read_wordnet

# An edge's type says what its source is to its destination. Each relation is the NLTK method
# that lists the sources, that type, and the type of the edge back.
_POINTERS = (
    ("hypernyms", "hypernym", "hyponym"),
    ("part_meronyms", "part_meronym", "part_holonym"),
    ("substance_meronyms", "substance_meronym", "substance_holonym"),
    ("entailments", "entailment", "entailed_by"),
)
EDGE_TYPES = [*(name for _, *pair in _POINTERS for name in pair), "shared_lemma"]


def build_wordnet(
    path: str | os.PathLike[str], *, shards: int = 4, overwrite: bool = False
) -> Graph:
    """One edge for each related pair, typed by the first of `EDGE_TYPES` that holds."""
    synsets = []
    with progress("Reading WordNet", 117_659, "synsets") as bar:
        for synset in read_wordnet().all_synsets():
            synsets.append(synset)
            bar.update()
    synsets.sort(key=lambda synset: synset.name())
    ids = {synset.name(): node for node, synset in enumerate(synsets)}
    edges: dict[tuple[int, int], int] = {}
    for relation, (method, _, _) in enumerate(_POINTERS):
        for node, synset in enumerate(synsets):
            for other in getattr(synset, method)():
                edges.setdefault((ids[other.name()], node), 2 * relation)
                edges.setdefault((node, ids[other.name()]), 2 * relation + 1)
    senses = defaultdict(set)
    for node, synset in enumerate(synsets):
        for lemma in synset.lemma_names():
            senses[lemma.lower()].add(node)
    for nodes in senses.values():
        for pair in product(nodes, nodes):
            edges.setdefault(pair, len(EDGE_TYPES) - 1)
    src, dst = np.array(list(edges)).T
    return build(
        [(src, dst, np.array(list(edges.values())))],
        path,
        num_nodes=len(synsets),
        shards=shards,
        names=list(ids),
        texts=[synset.definition() for synset in synsets],
        edge_types=EDGE_TYPES,
        overwrite=overwrite,
    )
