"""The vectors that a run starts from: those of nodes, of phrases and of entity names."""

from pathlib import Path

import numpy as np
import torch

from cluster.tensor_files import save_tree
from graphstore import Graph
from graphstore.sampling.sweep import reach
from pzsl.data.dataset import Dataset
from pzsl.data.nodes import SYNSET
from pzsl.data.phrases import Phrase
from pzsl.model.prior import log_usage
from pzsl.training.config import Config
from pzsl.training.run import Run
from workers.sampler import Sampler
from workers.text import TextEncoder, node_vectors


def write_vectors(
    file: Path, run: Run, sampler: Sampler, dataset: Dataset, encoders: list[TextEncoder]
) -> None:
    """Embed the nodes that the GCNs can reach, the phrases and, without pixels, entity names."""
    graph, (for_labels, for_names) = sampler.graph, encoders
    labels = labels_of(run, dataset)
    own = nodes_of(graph, labels)
    nodes = reach(sampler, np.unique(own[own >= 0]), run.config.fanouts)
    texts = [label.text for label in labels if isinstance(label, Phrase)]
    parts = [embed_nodes(graph, nodes, for_labels, run.config)] if len(nodes) else []
    parts += [for_labels.encode(texts, "Embedding phrases")] if texts else []
    # The nodes' rows, and then the phrases'.
    arrays = {"nodes": nodes, "vectors": np.concatenate(parts), "name_vectors": np.empty(0)}
    arrays["usage"] = log_usage(graph if run.config.prior else None, own)
    if not run.has_pixels:
        arrays["name_vectors"] = for_names.encode(dataset.names, "Embedding entity names")
    save_tree(file, {name: torch.from_numpy(array) for name, array in arrays.items()})


def embed_nodes(
    graph: Graph, nodes: np.ndarray, encoder: TextEncoder, config: Config
) -> np.ndarray:
    """With `embed_words`, a synset is the mean of its definition and of the word that names it."""
    vectors = node_vectors(graph, nodes, encoder)
    matches = map(SYNSET.fullmatch, graph.names(nodes) if config.embed_words else ())
    if words := {row: match[1].replace("_", " ") for row, match in enumerate(matches) if match}:
        rows = list(words)
        vectors[rows] = vectors[rows] / 2 + encoder.encode([*words.values()], "Embedding words") / 2
    return vectors


def labels_of(run: Run, dataset: Dataset) -> list[str | Phrase]:
    """The predicates, any coarse labels, and then the entities."""
    phrases = dataset.predicate_phrases | (run.hierarchy.phrases if run.hierarchy else {})
    predicates = [phrases.get(name, name) for name in dataset.predicates + run.coarse]
    entities = [dataset.entity_phrases.get(name, name) for name in dataset.entities]
    return predicates + entities


def nodes_of(graph: Graph, labels: list[str | Phrase]) -> np.ndarray:
    names = [label.node if isinstance(label, Phrase) else label for label in labels]
    nodes = np.full(len(names), -1)
    nodes[[name is not None for name in names]] = graph.ids(list(filter(None, names)))
    return nodes
