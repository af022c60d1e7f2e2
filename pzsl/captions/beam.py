"""Beam search, for many pairs at once."""

import torch

from pzsl.captions.decoder import Decoder, State
from pzsl.captions.sentences import END, MOST_WORDS_A_PART, Vocabulary

BEAM = 3


def beam_search(
    decoder: Decoder,
    state: State,
    vocabulary: Vocabulary,
    width: int = BEAM,
    longest: int = MOST_WORDS_A_PART,
) -> torch.Tensor:
    """(pairs, positions): the likeliest sentence found whose parts have 1 to `longest` words."""
    count, device, parts = len(state[0]), state[0].device, vocabulary.parts
    pair = torch.arange(count, device=device)[:, None]
    # These are (pairs, beams, ...), with one beam at first.
    tokens = torch.full((count, 1, 1), END, device=device)
    totals, part_lengths = torch.zeros(count, 1, device=device), torch.zeros_like(tokens[..., 0])
    is_done = part_lengths.bool()
    # Scores only fall, so nothing can overtake a finished sentence that leads.
    while not is_done[:, 0].all() and tokens.shape[2] <= parts * (longest + 1):
        logits, state = decoder.step(tokens[..., -1].ravel(), state)
        gains = logits.log_softmax(1).unflatten(0, totals.shape)
        gains[..., END] = gains[..., END].where(part_lengths > 0, -torch.inf).where(~is_done, 0)
        gains[..., END + 1 :].masked_fill_(
            (is_done | (part_lengths == longest))[..., None], -torch.inf
        )
        in_phrase = (tokens == END).sum(dim=2, keepdim=True) == 1 + parts // 2
        gains[..., vocabulary.phrase_words :].masked_fill_(in_phrase, -torch.inf)
        totals, best = (totals[..., None] + gains).flatten(1).topk(min(width, gains[0].numel()))
        beam, word = best // gains.shape[2], best % gains.shape[2]
        rows = (pair * gains.shape[1] + beam).ravel()
        state = state[0][rows], state[1][rows]
        tokens = torch.cat([tokens[pair, beam], word[..., None]], dim=2)
        part_lengths = (part_lengths[pair, beam] + 1) * (word != END)
        is_done = (tokens == END).sum(dim=2) > parts
    return tokens[:, 0, 1:]
