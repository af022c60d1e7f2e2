"""The language prior: how well a predicate's words fill "a SUBJECT _ a OBJECT"."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import product
from typing import Any

import torch

from pzsl.data.phrases import Phrase
from pzsl.data.word_forms import predicate_forms
from workers.text import TextEncoder

_LONGEST_NAME = 100

Names = Iterable[Sequence[str]]


def _empty() -> torch.Tensor:
    return torch.empty(0)


@dataclass(kw_only=True)
class LanguagePrior:
    """Its tensors stay on the CPU. Blanks and words are rows that `MaskedModel` gives."""

    # Called when a blank or a word is first needed, which with pixels may be never.
    find_encoder: Callable[[], TextEncoder]
    weight: float
    num_seen: int
    # The blanks of some training pairs, which show how likely each word is anyway.
    reference: torch.Tensor = field(default_factory=_empty)
    # (entities, entities, D): with pixels, every blank that can come up.
    by_class: torch.Tensor = field(default_factory=_empty)
    words: torch.Tensor = field(default_factory=_empty)
    # For each predicate: how many of the words are its own, and its mean fit to the reference.
    counts: list[int] = field(default_factory=list)
    usual: list[float] = field(default_factory=list)

    @cached_property
    def _encoder(self) -> TextEncoder:
        return self.find_encoder()

    def state(self) -> dict[str, Any]:
        names = (each.name for each in fields(self) if each.name != "find_encoder")
        return {name: getattr(self, name) for name in names}

    def blanks(self, pairs: Names) -> torch.Tensor:
        texts = [f"a {s[:_LONGEST_NAME]} \t a {o[:_LONGEST_NAME]}." for s, o in pairs]
        return torch.from_numpy(self._encoder.encode(texts, "Asking the language model"))

    def tabulate(self, classes: Sequence[str]) -> None:
        self.by_class = self.blanks(product(classes, classes)).unflatten(0, [len(classes)] * 2)

    def add(self, labels: Sequence[str | Phrase]) -> None:
        forms = list(map(predicate_forms, labels))
        rows = torch.from_numpy(self._encoder.encode([form for own in forms for form in own]))
        known = [own[own.any(dim=1)] for own in rows.split(list(map(len, forms)))]
        self.words = torch.cat([self.words.half(), *known])
        self.counts += map(len, known)
        self.usual = self._fits(self.reference).mean(0).nan_to_num(neginf=0).tolist()

    def scores(self, blanks: torch.Tensor) -> torch.Tensor:
        """(pairs, predicates). A predicate with no known word gets zero, the mean of the seen."""
        fits = self._fits(blanks).nan_to_num(neginf=torch.nan) - torch.tensor(self.usual)
        middle = fits[:, : self.num_seen].nanmean(1, keepdim=True)
        return self.weight * (fits - middle).nan_to_num().float()

    def _fits(self, blanks: torch.Tensor) -> torch.Tensor:
        """The log of each predicate's probability, but for a constant of the pair."""
        odds = (blanks.float() @ self.words.float().T).double().exp()
        owners = torch.repeat_interleave(torch.tensor(self.counts))
        return odds.new_zeros(len(blanks), len(self.counts)).index_add(1, owners, odds).log()
