"""A trained model in one file, which needs no dataset and no store."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from cluster.rank import best_device
from cluster.tensor_files import load_tree, save_tree
from graphstore import InputError
from pzsl.model.network import Network
from pzsl.model.visual import PairInputs


@dataclass(kw_only=True)
class TrainedModel:
    network: Network
    steps: int
    # Seen first, then unseen.
    predicates: list[str]
    num_seen: int
    entities: list[str]
    predicate_embeddings: torch.Tensor
    entity_embeddings: torch.Tensor
    uses_geometry: bool
    # With pixels: the settings of the backbone. Without: the entity names that it has met.
    backbone: dict[str, Any] | None
    names: list[str]
    name_vectors: torch.Tensor
    # Whether every predicate was a phrase.
    by_phrase: bool = False

    @property
    def inputs(self) -> str:
        look = "region features" if self.backbone else "entity names"
        return look + " and box geometry" * self.uses_geometry

    def save(self, file: Path) -> None:
        tree = {field.name: getattr(self, field.name) for field in fields(self)}
        save_tree(file, tree | {"network": self.network.state_dict(), "sizes": self.network.sizes})

    @classmethod
    def load(cls, file: Path) -> Self:
        tree = load_tree(file)
        try:
            entity, context, text, dim, layers = tree.pop("sizes")
            examples = PairInputs(np.zeros((1, 2, entity)), np.zeros((1, context)))
            with torch.random.fork_rng(devices=[]):
                network = Network(examples, np.zeros((1, text)), dim, layers)
            network.load_state_dict(tree["network"])
            for name in "predicate_embeddings", "entity_embeddings":
                tree[name] = tree[name].to(best_device())
            tree["network"] = network.to(best_device()).eval()
            return cls(**tree)
        except (KeyError, RuntimeError, TypeError):
            raise InputError(f"{file}: is not a trained model") from None

    @torch.inference_mode()
    def scores(self, inputs: PairInputs) -> tuple[torch.Tensor, torch.Tensor]:
        """(pairs, predicates) and (pairs, 2, entities), on the CPU."""
        pairs, regions = self.network.visual(inputs)
        return (pairs @ self.predicate_embeddings.T).cpu(), (
            regions @ self.entity_embeddings.T
        ).cpu()
