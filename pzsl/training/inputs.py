"""Everything a run's model is fed, opened from the run's folder."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

import graphstore
from cluster.tensor_files import load_tree, save_tree
from graphstore import Sample, derive_seed
from graphstore.sampling.sweep import reach
from pzsl.data.dataset import Dataset
from pzsl.geometry import pair_geometry
from pzsl.model.network import Network, Subgraph
from pzsl.model.visual import PairInputs
from pzsl.regions.store import RegionIndex, map_regions
from pzsl.training.run import VECTORS, Run
from workers.neighborhoods import Neighborhoods
from workers.sampler import Sampler
from workers.text import TextEncoder, node_vectors

_EXAMPLES_FOR_SCALING = 20_000


def write_vectors(
    file: Path, run: Run, sampler: Sampler, dataset: Dataset, encoder: TextEncoder
) -> None:
    """Embed the nodes that the GCNs can reach and, without pixels, the entities' names."""
    graph = sampler.graph
    labels = np.unique(graph.ids(dataset.predicates + dataset.entities))
    nodes = reach(sampler, labels, run.config.fanouts)
    arrays = {"nodes": nodes, "node_vectors": node_vectors(graph, nodes, encoder)}
    if not run.has_pixels:
        arrays["name_vectors"] = encoder.encode(dataset.names, "Embedding entity names")
    save_tree(file, {name: torch.from_numpy(array) for name, array in arrays.items()})


class Inputs:
    def __init__(self, run: Run) -> None:
        self.run = run
        # No edges: a trainer with a pool of samplers reads only the names.
        graph, self.dataset = graphstore.open(run.graph, shards=[]), Dataset(run.data)
        run.check_inputs(graph, self.dataset)
        self.predicate_nodes = graph.ids(self.dataset.predicates)
        self.entity_nodes = graph.ids(self.dataset.entities)
        arrays = {name: t.numpy() for name, t in load_tree(run.folder / VECTORS).items()}
        self.nodes, self._node_vectors = arrays["nodes"], arrays["node_vectors"]
        if run.has_pixels:
            self._look_up: Callable[[np.ndarray], np.ndarray] = map_regions(self.dataset).take
            self._table_rows = RegionIndex(self.dataset).of_triplet
        else:
            self._look_up, self._table_rows = arrays["name_vectors"].__getitem__, self.dataset.name

    def pairs(self, rows: np.ndarray) -> PairInputs:
        features = self._look_up(self._table_rows[rows])
        context = [features[:, 2] if self.run.has_pixels else np.empty((len(rows), 0), np.float32)]
        boxes = self.dataset.boxes
        if boxes is not None and (self.run.config.geometry_with_pixels or not self.run.has_pixels):
            context.append(pair_geometry(boxes[rows]))
        return PairInputs(features[:, :2], np.concatenate(context, axis=1))

    def subgraph(self, sample: Sample) -> Subgraph:
        return Subgraph(list(map(Neighborhoods.of, sample.blocks)), self.vectors(sample.nodes))

    def vectors(self, nodes: np.ndarray) -> np.ndarray:
        return self._node_vectors.take(self.nodes.searchsorted(nodes), axis=0)

    def new_network(self) -> Network:
        """The model before training, the same wherever it is made."""
        config, rows = self.run.config, self.dataset.rows("train")
        examples = self.pairs(rows[:: 1 + len(rows) // _EXAMPLES_FOR_SCALING])
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derive_seed(config.seed, "weights"))
            return Network(examples, self._node_vectors, config.dim, config.layers)
