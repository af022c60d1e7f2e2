"""Embedding labels and names that training never met."""

from functools import cache

import numpy as np

from graphstore import Graph, InputError
from graphstore.sampling.sweep import reach
from pzsl.data.nodes import SYNSET, node_for_words, node_named
from pzsl.data.phrases import Phrase
from pzsl.data.readers.meanings import Meaning
from pzsl.data.synsets import predicate_synset
from pzsl.data.triplet import clean_name
from pzsl.model.labels import Labels, Surroundings
from pzsl.model.prior import log_usage
from pzsl.model.trained import PredicateRows, TrainedModel
from pzsl.training.first_embeddings import embed_nodes
from pzsl.training.run import Run
from workers.text import TextEncoder


def meaning_of(text: str, graph: Graph | None) -> Meaning:
    """`text` is a node's name, a phrase, or "phrase: definition". A bare phrase finds its node."""
    if graph is not None and (node := node_named(graph, text)):
        return Meaning(text.lower() if SYNSET.fullmatch(text) else node, node)
    if SYNSET.fullmatch(text):
        cause = "needs the store: pass --graph" if graph is None else f"is not in {graph.path}"
        raise InputError(f"{text}: {cause}")
    phrase, _, definition = text.partition(":")
    if not clean_name(phrase):
        raise InputError(f"{text!r}: names no predicate")
    phrase, definition = clean_name(phrase), definition.strip()
    if graph is None or definition:
        return Meaning(phrase, definition=definition)
    return Meaning(phrase, node_for_words(graph, phrase, predicate_synset) or "")


def is_a_node(meaning: Meaning, model: TrainedModel) -> bool:
    """And no phrase, which would be embedded from its own text too."""
    return bool(meaning.node) and not meaning.definition and not model.by_phrase


class Encoders:
    """The run's text encoders, found when they are first needed. `moved` is where they are now."""

    def __init__(self, run: Run, moved: str | None) -> None:
        self._run, self._moved = run, moved
        self.get = cache(self._get)

    def _get(self, setting: str) -> TextEncoder:
        wanted = getattr(self._run.fingerprints, setting)
        # Of two encoders, only one may have moved.
        for name in filter(None, [self._moved, getattr(self._run.config, setting)]):
            if (encoder := TextEncoder(name)).fingerprint == wanted:
                return encoder
            if self._run.fingerprints.encoder == self._run.fingerprints.name_encoder:
                break
        raise InputError(f"{encoder.name}: is not the encoder that {self._run.folder} used")


def add_predicates(
    meanings: list[Meaning],
    model: TrainedModel,
    run: Run,
    graph: Graph | None,
    encoder: TextEncoder,
) -> None:
    if graph is not None and graph.fingerprint != run.fingerprints.graph:
        raise InputError(f"{graph.path}: is not the graph that {run.folder} trained on")
    network, fanouts = model.network, run.config.fanouts
    nodes = np.full(len(meanings), -1)
    own = np.full((len(meanings), len(network.standardize.mean)), np.nan, np.float16)
    texts, spoken = {}, list[str | Phrase]()
    for place, meaning in enumerate(meanings):
        phrase, node, definition, _ = meaning
        if node and graph is not None:
            (nodes[place],) = graph.ids([node])
        synset = SYNSET.fullmatch(phrase)
        spoken.append(node or "")
        if not is_a_node(meaning, model):
            spoken[-1] = label = Phrase.of(
                clean_name(synset[1]) if synset else phrase, node, definition
            )
            texts[place] = label.text
    if texts:
        own[list(texts)] = encoder.encode(list(texts.values()), "Embedding phrases")
    numbers = len(model.rows.biases) + np.arange(len(nodes))
    labels, near, vectors = Labels(nodes, own, numbers), nodes[:0], own[:0]
    if graph is not None and len(labels.seeds):
        near = reach(graph, labels.seeds, fanouts)
        vectors = embed_nodes(graph, near, encoder, run.config)
    around = Surroundings(graph, lambda ids: vectors[near.searchsorted(ids)], fanouts)
    usage = log_usage(graph if run.config.prior else None, nodes)
    rows = PredicateRows.of(network, labels, around, model.unseen_bias(usage))
    if model.language:
        model.language.add(spoken)
    model.extend(rows)
