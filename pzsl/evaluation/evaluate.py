"""`pzsl eval`: score a run's checkpoint on its held-out images."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

import graphstore
from cluster.checkpoint import restore
from cluster.rank import best_device
from cluster.tensor_files import load_tree
from graphstore import InputError
from pzsl.evaluation.metrics import (
    Ranking,
    blind_baselines,
    hit_rates,
    rank_labels,
    zero_shot_metrics,
)
from pzsl.training.inputs import Inputs
from pzsl.training.run import CHECKPOINT, Run
from workers.pinsage import PinSage

_PAIRS_AT_ONCE = 4096


@torch.inference_mode()
def evaluate(run: Run) -> dict[str, Any]:
    if not (run.folder / CHECKPOINT).exists():
        raise InputError(f"{run.folder}: has no checkpoint yet; run `pzsl train` again")
    inputs, graph = Inputs(run), graphstore.open(run.graph)
    dataset, network = inputs.dataset, inputs.new_network().to(best_device()).eval()
    saved = load_tree(run.folder / CHECKPOINT)
    restore(run.folder / CHECKPOINT, saved, model=network)

    def embed(gcn: PinSage, nodes: np.ndarray) -> torch.Tensor:
        def first(ids: np.ndarray) -> torch.Tensor:
            return network.standardize(inputs.vectors(ids))

        return torch.from_numpy(gcn.infer(graph, first, nodes, run.config.fanouts)).to(
            best_device()
        )

    predicates = embed(network.predicate_gcn, inputs.predicate_nodes)
    num_seen = dataset.num_seen

    def rank_predicates(rows: np.ndarray, are_seen: bool) -> Ranking:
        scores = (network.visual(inputs.pairs(rows))[0] @ predicates.T).cpu().numpy()
        seen, unseen, labels = scores[:, :num_seen], scores[:, num_seen:], dataset.predicate[rows]
        if are_seen:
            return rank_labels(seen, unseen, labels)
        return rank_labels(unseen, seen, labels - num_seen)

    def rank_entities(entities: torch.Tensor, rows: np.ndarray) -> Ranking:
        labels = dataset.entity[rows]
        scores = (network.visual(inputs.pairs(rows))[1] @ entities.T).cpu().numpy()[labels >= 0]
        return rank_labels(scores, scores[:, :0], labels[labels >= 0])

    test = dataset.rows("test")
    is_seen = dataset.predicate[test] < num_seen
    seen = _in_parts(lambda rows: rank_predicates(rows, True), test[is_seen])
    unseen = _in_parts(lambda rows: rank_predicates(rows, False), test[~is_seen])
    validation = _in_parts(lambda rows: rank_predicates(rows, True), dataset.rows("validation"))
    results: dict[str, Any] = zero_shot_metrics(seen, unseen)
    results["validation"] = hit_rates(validation.overall)
    if run.has_pixels:  # Entity names as inputs would give the entity away.
        rank = partial(rank_entities, embed(network.entity_gcn, inputs.entity_nodes))
        results["entities"] = hit_rates(_in_parts(rank, test).overall)
    num_unseen = len(dataset.predicates) - num_seen
    return results | {
        "baselines": blind_baselines(unseen.labels, num_seen, num_unseen),
        "inputs": "region features" if run.has_pixels else "entity names",
        "steps": {"done": saved["step"], "planned": run.config.steps},
        "predicates": {"seen": num_seen, "unseen": num_unseen},
        "test_pairs": {"seen": len(seen.labels), "unseen": len(unseen.labels)},
    }


def _in_parts(rank: Callable[[np.ndarray], Ranking], rows: np.ndarray) -> Ranking:
    parts = map(rank, np.array_split(rows, 1 + len(rows) // _PAIRS_AT_ONCE))
    return Ranking(*map(np.concatenate, zip(*parts, strict=True)))
