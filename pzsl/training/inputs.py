"""Everything a run's model is fed, opened from the run's folder."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

import graphstore
from cluster.tensor_files import load_tree, save_tree
from graphstore import Graph, InputError, Sample, derive_seed
from graphstore.sampling.sweep import reach
from pzsl.data.dataset import Dataset
from pzsl.data.phrases import Phrase
from pzsl.model.labels import Labels, Subgraph
from pzsl.model.network import Network
from pzsl.model.visual import PairInputs
from pzsl.regions.store import map_regions, triplet_regions
from pzsl.training.run import VECTORS, Run
from workers.neighborhoods import Neighborhoods
from workers.sampler import Sampler
from workers.text import TextEncoder, node_vectors

_EXAMPLES_FOR_SCALING, _NUMBERS_FOR_SCALING = 20_000, 1 << 25


def write_vectors(
    file: Path, run: Run, sampler: Sampler, dataset: Dataset, encoders: list[TextEncoder]
) -> None:
    """Embed the nodes that the GCNs can reach, the phrases and, without pixels, entity names."""
    graph, (for_labels, for_names) = sampler.graph, encoders
    labels = _labels(dataset)
    seeds = np.unique(_nodes(graph, labels))
    nodes = reach(sampler, seeds[seeds >= 0], run.config.fanouts)
    texts = [label.text for label in labels if isinstance(label, Phrase)]
    parts = [node_vectors(graph, nodes, for_labels)] if len(nodes) else []
    parts += [for_labels.encode(texts, "Embedding phrases")] if texts else []
    # The nodes' rows, and then the phrases'.
    arrays = {"nodes": nodes, "vectors": np.concatenate(parts), "name_vectors": np.empty(0)}
    if not run.has_pixels:
        arrays["name_vectors"] = for_names.encode(dataset.names, "Embedding entity names")
    save_tree(file, {name: torch.from_numpy(array) for name, array in arrays.items()})


def _labels(dataset: Dataset) -> list[str | Phrase]:
    """The predicates, and then the entities."""
    predicates = [dataset.predicate_phrases.get(name, name) for name in dataset.predicates]
    return predicates + [dataset.entity_phrases.get(name, name) for name in dataset.entities]


def _nodes(graph: Graph, labels: list[str | Phrase]) -> np.ndarray:
    names = [label.node if isinstance(label, Phrase) else label for label in labels]
    nodes = np.full(len(names), -1)
    nodes[[name is not None for name in names]] = graph.ids(list(filter(None, names)))
    return nodes


class Inputs:
    def __init__(self, run: Run) -> None:
        self.run = run
        # No edges: a trainer with a pool of samplers reads only the names.
        graph, self.dataset = graphstore.open(run.graph, shards=[]), Dataset(run.data)
        run.check_inputs(graph, self.dataset)
        arrays = {name: t.numpy() for name, t in load_tree(run.folder / VECTORS).items()}
        self.nodes, self._vectors = arrays["nodes"], arrays["vectors"]
        self.name_vectors = arrays["name_vectors"]

        labels, count = _labels(self.dataset), len(self.dataset.predicates)
        own = np.full((len(labels), self._vectors.shape[1]), np.nan, self._vectors.dtype)
        own[[isinstance(label, Phrase) for label in labels]] = self._vectors[len(self.nodes) :]
        every = Labels(_nodes(graph, labels), own)
        self.predicates, self.entities = map(
            every.chosen, np.split(np.arange(len(labels)), [count])
        )

        wants_geometry = run.config.geometry_with_pixels or not run.has_pixels
        self.uses_geometry = wants_geometry and self.dataset.boxes is not None
        self._look_up: Callable[[np.ndarray], np.ndarray] = self.name_vectors.__getitem__
        self._table_rows = self.dataset.name
        if run.has_pixels:
            self._look_up = map_regions(self.dataset).take
            self._table_rows = triplet_regions(self.dataset)
            self.dataset = self.dataset.without(self._table_rows.min(axis=1) < 0)
            if not len(self.dataset.rows("train")):
                raise InputError(f"{run.data}: no training image could be read")

    def pairs(self, rows: np.ndarray) -> PairInputs:
        boxes = self.dataset.boxes if self.uses_geometry else None
        features = self._look_up(self._table_rows[rows])
        return PairInputs.of(features, None if boxes is None else boxes[rows])

    def subgraph(self, sample: Sample, labels: Labels) -> Subgraph:
        blocks = list(map(Neighborhoods.of, sample.blocks))
        return Subgraph(blocks, self.vectors(sample.nodes), labels.phrases)

    def vectors(self, nodes: np.ndarray) -> np.ndarray:
        return self._vectors.take(self.nodes.searchsorted(nodes), axis=0)

    def new_network(self) -> Network:
        """The model before training, the same wherever it is made."""
        config, rows = self.run.config, self.dataset.rows("train")
        most = min(
            _EXAMPLES_FOR_SCALING, _NUMBERS_FOR_SCALING // self.pairs(rows[:1]).entities.size
        )
        examples = self.pairs(rows[:: 1 + len(rows) // most])
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derive_seed(config.seed, "weights"))
            return Network(examples, self._vectors, config.dim, config.layers)
