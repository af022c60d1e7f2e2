"""Everything a run's model is fed, opened from the run's folder."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from scipy import sparse

import graphstore
from cluster.tensor_files import load_tree
from graphstore import InputError, Sample, derive_seed
from pzsl.captions.sentences import Sentences
from pzsl.data.columns import places_in
from pzsl.data.dataset import Dataset
from pzsl.data.nodes import has_synsets
from pzsl.data.phrases import Phrase
from pzsl.hex.graph import HexGraph
from pzsl.model.labels import Labels, Subgraph
from pzsl.model.network import Examples, Network
from pzsl.model.visual import PairInputs
from pzsl.regions.store import map_regions, triplet_regions
from pzsl.training.first_embeddings import labels_of, nodes_of
from pzsl.training.run import Run
from workers.neighborhoods import Neighborhoods

_EXAMPLES_FOR_SCALING, _NUMBERS_FOR_SCALING = 20_000, 1 << 25


class Inputs:
    def __init__(self, run: Run) -> None:
        self.run = run
        # No edges: a trainer with a pool of samplers reads only the names.
        graph, self.dataset = graphstore.open(run.graph, shards=[]), Dataset(run.data)
        run.check_inputs(graph, self.dataset)
        arrays = {name: t.numpy() for name, t in load_tree(run.vectors_file).items()}
        self.nodes, self._vectors = arrays["nodes"], arrays["vectors"]
        self.name_vectors = arrays["name_vectors"]

        labels, names = labels_of(run, self.dataset), self.dataset.predicates + run.coarse
        own = np.full((len(labels), self._vectors.shape[1]), np.nan, self._vectors.dtype)
        own[[isinstance(label, Phrase) for label in labels]] = self._vectors[len(self.nodes) :]
        if run.is_pilot:
            self.dataset = self.dataset.pretending(run.pretend_unseen)
        self.predicate_names = self.dataset.predicates + run.coarse
        predicates, nodes = places_in(names, self.predicate_names), nodes_of(graph, labels)
        self.predicates, self.entities = (
            Labels(nodes[rows], own[rows], np.arange(len(rows)))
            for rows in (predicates, np.arange(len(names), len(labels)))
        )
        self.usage, self.is_english = arrays["usage"][predicates], has_synsets(graph)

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
        wants_captions = run.config.captions and not run.is_pilot
        self.sentences = Sentences(self.dataset, run.has_pixels) if wants_captions else None

    @cached_property
    def hex_graph(self) -> HexGraph | None:
        return self.run.hierarchy.graph(self.predicate_names) if self.run.hierarchy else None

    @cached_property
    def log_counts(self) -> np.ndarray:
        """Of the training triplets that each predicate's output is on for, or of one."""
        counts = np.append(self.dataset.counts("train"), np.zeros(len(self.run.coarse)))
        if self.hex_graph and self.run.config.loss == "logistic":
            counts = counts @ sparse.csr_array(self.hex_graph.implies)
        return np.log(counts.clip(1))

    def pairs(self, rows: np.ndarray) -> PairInputs:
        boxes = self.dataset.boxes if self.uses_geometry else None
        features = self._look_up(self._table_rows[rows])
        return PairInputs.of(features, None if boxes is None else boxes[rows])

    def names(self, rows: np.ndarray) -> list[list[str]]:
        return [[self.dataset.names[i] for i in pair] for pair in self.dataset.name[rows].tolist()]

    @property
    def pair_shape(self) -> tuple[int, ...]:
        return self.pairs(self.dataset.rows("train")[:1]).entities.shape[1:]

    def subgraph(self, sample: Sample, labels: Labels) -> Subgraph:
        blocks = list(map(Neighborhoods.of, sample.blocks))
        return Subgraph(blocks, self.vectors(sample.nodes), labels.phrases, labels.numbers)

    def vectors(self, nodes: np.ndarray) -> np.ndarray:
        return self._vectors.take(self.nodes.searchsorted(nodes), axis=0)

    def new_network(self) -> Network:
        """The model before training, the same wherever it is made."""
        run, rows = self.run, self.dataset.rows("train")
        most = min(_EXAMPLES_FOR_SCALING, _NUMBERS_FOR_SCALING // math.prod(self.pair_shape))
        examples = Examples(
            pairs=self.pairs(rows[:: 1 + len(rows) // most]),
            names_are_text=not run.has_pixels
            and run.fingerprints.name_encoder == run.fingerprints.encoder,
            nodes=self._vectors,
            seen=self.predicates.own_vectors(self.vectors)[: self.dataset.num_seen],
            entities=self.entities.own_vectors(self.vectors),
            words=len(self.sentences.vocabulary.words) if self.sentences else 0,
        )
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derive_seed(run.config.seed, "weights"))
            return Network(run.config.design, examples)
