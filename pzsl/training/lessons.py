"""What the captioner learns from at each step."""

import numpy as np

from cluster.rank import Rank
from graphstore import derive_seed
from pzsl.captions.decoder import Lesson
from pzsl.captions.schedule import truth_at
from pzsl.training.dropout import Dropout
from pzsl.training.inputs import Inputs


def lesson_at(step: int, inputs: Inputs, dropout: Dropout, size: int, rank: Rank) -> Lesson | None:
    """This rank's share of `size` triplets. They are not the step's own, which may be balanced."""
    config, sentences = inputs.run.config, inputs.sentences
    if not sentences:
        return None
    random = np.random.default_rng(derive_seed(config.seed, "lesson", step))
    rows = random.choice(sentences.rows, size)
    tokens = sentences.tokens(rows)
    own = rank.share(np.argsort((tokens < 0).sum(axis=1), kind="stable"))
    truth, draws = truth_at(step, config.scheduled_sampling, config.steps, config.final_truth), None
    if truth < 1:
        coins, quantiles = random.random((2, *tokens.shape), np.float32)[:, own]
        draws = np.where(coins < truth, -1, quantiles)
    kept = dropout.kept(step, size, rank) if config.dropout else None
    counts = (tokens[own] >= 0).sum(axis=0).tolist()
    return Lesson(inputs.pairs(rows[own])._replace(kept=kept), tokens[own], counts, draws)
