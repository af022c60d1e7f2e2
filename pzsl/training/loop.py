"""The training loop. It is the same in a plain process and on every DDP rank."""

import math
import time
from typing import NamedTuple

import torch

from cluster.checkpoint import load_checkpoint, save_checkpoint
from cluster.rank import Rank
from graphstore import InputError
from pzsl.training.config import Config
from pzsl.training.inputs import Inputs
from pzsl.training.objective import step_losses
from pzsl.training.run import CHECKPOINT, Run
from workers.sampler import Sampler

REPORT_STEPS = 10
CHECKPOINT_SECONDS = 30


class Report(NamedTuple):
    steps_done: int
    loss: float


def train_rank(run: Run, sampler: Sampler, rank: Rank) -> None:
    """Train from the run's checkpoint, or from the start, to its last step."""
    config, checkpoint = run.config, run.folder / CHECKPOINT
    inputs = Inputs(run)
    network = inputs.new_network().to(rank.device)
    optimizer = _optimizer(network, config)
    start = load_checkpoint(checkpoint, network, optimizer) if checkpoint.exists() else 0
    steps = range(start, config.steps)
    losses = step_losses(rank.distribute(network), inputs, sampler, rank, steps)
    recent, saved_at = [], time.monotonic()
    for step, loss in zip(steps, losses, strict=True):
        optimizer.zero_grad()
        loss.backward()
        optimizer.param_groups[0]["lr"] = config.rate_at(step)
        optimizer.step()
        recent.append(loss.detach())
        done = step + 1
        if done % REPORT_STEPS and done < config.steps:
            continue
        mean, recent = rank.mean(torch.stack(recent).mean()), []
        if not (math.isfinite(mean) and all(p.isfinite().all() for p in network.parameters())):
            raise InputError(f"{run.folder}: training diverged by step {done}; lower learning_rate")
        if rank.index == 0:
            if done == config.steps or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                save_checkpoint(checkpoint, network, optimizer, done)
                saved_at = time.monotonic()
            rank.report(Report(done, mean))


def _optimizer(network: torch.nn.Module, config: Config) -> torch.optim.Optimizer:
    if config.optimizer == "sgd":
        return torch.optim.SGD(network.parameters(), config.learning_rate, momentum=0.9)
    return torch.optim.Adam(network.parameters(), config.learning_rate, fused=True)
