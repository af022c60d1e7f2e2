"""NIC: a pair's features enter an LSTM once, and the words follow."""

from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn import functional

from pzsl.captions.sentences import END
from pzsl.model.visual import SCORE_SCALE, PairInputs, ShallowFusion

State = tuple[torch.Tensor, torch.Tensor]


class Lesson(NamedTuple):
    """Sentences to learn, the longest first. Arrays are (sentences, positions)."""

    pairs: PairInputs
    tokens: Any
    # For each position, how many sentences reach it.
    counts: list[int]
    # Scheduled sampling: the quantile at which to draw a word to feed, or -1 to feed the true one.
    draws: Any


class Decoder(nn.Module):
    """`examples` are training inputs, which set the sizes and the scaling."""

    def __init__(self, examples: PairInputs, words: int, dim: int) -> None:
        super().__init__()
        width = -(-dim // 2)
        self.visual = ShallowFusion(examples, dim, width, as_given=True)
        self.embedding, self.cell = nn.Embedding(words, width), nn.LSTMCell(width, width)
        self.output = nn.Linear(width, words)

    def start(self, pairs: PairInputs) -> State:
        features = self.visual(pairs)[0]
        return self.cell(features * (features.shape[1] ** 0.5 / SCORE_SCALE))

    def step(self, tokens: torch.Tensor, state: State) -> tuple[torch.Tensor, State]:
        """The logits of the words after `tokens`."""
        state = self.cell(self.embedding(tokens), state)
        return self.output(state[0]).float(), state

    def forward(self, lesson: Lesson) -> torch.Tensor:
        """The cross-entropy, summed over all the words."""
        (hidden, cell), losses = self.start(lesson.pairs), []
        fed = torch.full_like(lesson.tokens[:, 0], END)
        for position, count in enumerate(lesson.counts):
            logits, (hidden, cell) = self.step(fed[:count], (hidden[:count], cell[:count]))
            fed = lesson.tokens[:count, position]
            losses.append(functional.cross_entropy(logits, fed, reduction="sum"))
            if lesson.draws is not None:
                draws = lesson.draws[:count, position, None]
                drawn = (logits.detach().softmax(1).cumsum(1)[:, :-1] < draws).sum(1)
                fed = fed.where(draws[:, 0] < 0, drawn)
        return torch.stack(losses).sum()
