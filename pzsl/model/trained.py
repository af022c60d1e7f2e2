"""A trained model in one file, which needs no dataset and no store."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from pydantic import ValidationError

from cluster.rank import best_device
from cluster.tensor_files import load_tree, save_tree
from graphstore import InputError
from pzsl.captions.beam import beam_search
from pzsl.captions.sentences import Vocabulary
from pzsl.model.conse import conse_scores, conse_shares, conse_weights
from pzsl.model.design import Design
from pzsl.model.labels import Labels, Surroundings
from pzsl.model.language import LanguagePrior, Names
from pzsl.model.network import Embeddings, Examples, Network
from pzsl.model.prior import UnseenBias
from pzsl.model.visual import PairInputs
from workers.text import TextEncoder

_CONSE_TOP, _REASONS, _LEAST_SHARE = 10, 3, 0.05


class PredicateRows(NamedTuple):
    """A row for each predicate."""

    embeddings: torch.Tensor
    meanings: torch.Tensor
    biases: torch.Tensor

    @classmethod
    def of(cls, network: Network, labels: Labels, around: Surroundings, biases: np.ndarray) -> Self:
        embeddings, meanings = (
            gcn.embed_fully(labels, network.standardize, around)
            for gcn in (network.predicate_gcn, network.meaning_gcn)
        )
        return cls(embeddings, meanings, torch.from_numpy(biases).to(meanings))


@dataclass(kw_only=True)
class TrainedModel:
    network: Network
    steps: int
    # Seen first, then unseen, then any coarse labels.
    predicates: list[str]
    num_seen: int
    entities: list[str]
    rows: PredicateRows
    unseen_bias: UnseenBias
    language: LanguagePrior | None
    entity_embeddings: torch.Tensor
    uses_geometry: bool
    # With pixels: the settings of the backbone. Without: the entity names that it has met.
    backbone: dict[str, Any] | None
    names: list[str]
    name_vectors: torch.Tensor
    # Whether every predicate was a phrase.
    by_phrase: bool
    # The captioner's.
    vocabulary: Vocabulary | None

    @property
    def inputs(self) -> str:
        look = "region features" if self.backbone else "entity names"
        return look + " and box geometry" * self.uses_geometry

    @property
    def seen_biases(self) -> np.ndarray:
        return self.rows.biases[: self.num_seen].cpu().numpy()

    def save(self, file: Path) -> None:
        tree = {field.name: getattr(self, field.name) for field in fields(self)}
        network = self.network
        shape = {"design": network.design.model_dump(), "sizes": network.sizes}
        tree["language"] = self.language and self.language.state()
        save_tree(file, tree | shape | {"network": network.state_dict()})

    @classmethod
    def load(cls, file: Path, language_model: Callable[[], TextEncoder]) -> Self:
        tree = load_tree(file)
        try:
            with torch.random.fork_rng(devices=[]):
                network = Network(Design(**tree.pop("design")), Examples.blank(*tree.pop("sizes")))
            network.load_state_dict(tree["network"])
            tree["network"] = network.to(best_device()).eval()
            tree["rows"] = PredicateRows(*(each.to(best_device()) for each in tree["rows"]))
            tree["entity_embeddings"] = tree["entity_embeddings"].to(best_device())
            tree["unseen_bias"] = UnseenBias(*tree["unseen_bias"])
            tree["language"] = tree["language"] and LanguagePrior(
                find_encoder=language_model, **tree["language"]
            )
            tree["vocabulary"] = tree["vocabulary"] and Vocabulary(*tree["vocabulary"])
            return cls(**tree)
        except (KeyError, RuntimeError, TypeError, ValidationError):
            raise InputError(f"{file}: is not a trained model") from None

    def extend(self, rows: PredicateRows) -> None:
        self.rows = PredicateRows(*map(torch.cat, zip(self.rows, rows, strict=True)))

    @torch.inference_mode()
    def scores(self, inputs: PairInputs, names: Names) -> tuple[torch.Tensor, torch.Tensor]:
        """(pairs, predicates) and (pairs, 2, entities), on the CPU. Pixels need no `names`."""
        design, (scores, regions) = self.network.design, self._direct_scores(inputs)
        if design.conse or design.labels == "free":  # No vector was learnt for the unseen.
            first = 0 if design.conse else self.num_seen
            by_conse = conse_scores(self._conse_weights(scores), self.rows.meanings)
            scores[:, first:] = by_conse[:, first:]
        scores, entities = (
            (scores + self.rows.biases).cpu(),
            (regions @ self.entity_embeddings.T).cpu(),
        )
        if (language := self.language) and len(scores):
            blanks = (
                language.by_class[*entities.argmax(2).T]
                if self.backbone
                else language.blanks(names)
            )
            scores += language.scores(blanks)
        return scores, entities

    @torch.inference_mode()
    def reasons(self, inputs: PairInputs, labels: Sequence[int]) -> list[dict[str, float]]:
        """For each pair, the seen predicates that speak most for its label, with their shares."""
        weights = self._conse_weights(self._direct_scores(inputs)[0])
        places = torch.tensor(labels, dtype=torch.long, device=weights.device)
        shares, seen = conse_shares(weights, self.rows.meanings, places).topk(
            min(_REASONS, self.num_seen)
        )
        return [
            {
                self.predicates[place]: share
                for place, share in zip(*row, strict=True)
                if share >= _LEAST_SHARE
            }
            for row in zip(seen.tolist(), shares.tolist(), strict=True)
        ]

    @torch.inference_mode()
    def describe(self, inputs: PairInputs) -> list[list[str]]:
        """Each pair's subject, predicate and object in words. Only pixels give the two names."""
        decoder, vocabulary = self.network.decoder, self.vocabulary
        assert decoder and vocabulary
        sentences = beam_search(decoder, decoder.start(inputs), vocabulary).tolist()
        return [said if said[1:] else ["", *said, ""] for said in map(vocabulary.texts, sentences)]

    def _direct_scores(self, inputs: PairInputs) -> tuple[torch.Tensor, torch.Tensor]:
        (pairs, regions), rows = self.network.visual(inputs), self.rows
        embedded = Embeddings(
            pairs, regions, rows.embeddings, self.entity_embeddings, rows.meanings
        )
        return embedded.predicate_scores(self.network.design.text_match), regions

    def _conse_weights(self, scores: torch.Tensor) -> torch.Tensor:
        return conse_weights(scores[:, : self.num_seen], self.network.design.conse or _CONSE_TOP)
