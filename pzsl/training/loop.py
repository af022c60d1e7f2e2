"""The training loop. It is the same in a plain process and on every DDP rank."""

import math
from contextlib import closing
from typing import Any

import torch

from cluster.checkpoint import Checkpoint
from cluster.rank import Rank
from graphstore import InputError
from pzsl.training.config import Config
from pzsl.training.inputs import Inputs
from pzsl.training.monitor import Monitor
from pzsl.training.objective import step_loss
from pzsl.training.run import CHECKPOINT, Run
from pzsl.training.steps import rank_steps
from workers.sampler import Sampler

REPORT_STEPS = 10


class DivergedError(InputError):
    """The loss is no longer finite."""


def train_rank(run: Run, sampler: Sampler, checkpoint_seconds: float, rank: Rank) -> None:
    """Train any pilot and then the run, each from its checkpoint or from the start."""
    for stage in run.stages:
        _train_stage(stage, sampler, checkpoint_seconds, rank)


def _train_stage(run: Run, sampler: Sampler, checkpoint_seconds: float, rank: Rank) -> None:
    config, inputs = run.config, Inputs(run)
    network = inputs.new_network().to(rank.device)
    optimizer = new_optimizer(network, config)
    checkpoint = Checkpoint(
        run.folder / CHECKPOINT,
        rank,
        seconds=checkpoint_seconds,
        model=network,
        optimizer=optimizer,
    )
    if (start := checkpoint.resume()) == config.steps:
        return
    model, recent = rank.distribute(network), []
    steps = rank.feed(rank_steps(inputs, sampler, rank, range(start, config.steps)))
    with closing(Monitor(run, rank, start, steps)) as monitor:
        for done, step in enumerate(steps, start + 1):
            loss = step_loss(model, step, rank, config)
            optimizer.zero_grad()
            loss.backward()
            optimizer.param_groups[0]["lr"] = config.rate_at(done - 1)
            optimizer.step()
            recent.append(loss.detach())
            if done % REPORT_STEPS and done < config.steps:
                continue
            mean, recent = rank.mean(torch.stack(recent).mean()), []
            if not math.isfinite(mean):
                raise DivergedError(
                    f"{run.folder}: training diverged by step {done}; lower learning_rate"
                )
            monitor.record(done, mean)
            if done == config.steps or checkpoint.is_due():
                monitor.flush()  # First, so that a kill leaves no gap in the curves.
                checkpoint.save(done)


def new_optimizer(network: torch.nn.Module, config: Config) -> torch.optim.Optimizer:
    settings: Any = {"lr": config.learning_rate, "weight_decay": config.weight_decay, "fused": True}
    if config.optimizer == "sgd":
        return torch.optim.SGD(network.parameters(), momentum=0.9, **settings)
    return torch.optim.AdamW(network.parameters(), **settings)
