"""A PZSL step against the same on stock DGL sampling and layers."""

import os
import statistics
import time
from itertools import islice, product

import torch
from sampling.report import table
from training import stock

import graphstore
import workers
from cluster import Rank
from pzsl.training.inputs import Inputs
from pzsl.training.loop import new_optimizer
from pzsl.training.objective import step_loss
from pzsl.training.steps import rank_steps

ROUNDS, STEPS_A_ROUND = 5, 20
CORES = sorted(os.sched_getaffinity(0))


def ours(precision):
    def losses(network, inputs, graph, steps):
        rank = Rank(device=torch.device("cpu"))
        config = inputs.run.config.model_copy(update={"precision": precision})
        for step in rank.feed(rank_steps(inputs, workers.LocalSampler(graph), rank, steps)):
            yield step_loss(network, step, rank, config)

    return losses


def step_seconds(losses, inputs, graph):
    network = inputs.new_network()
    optimizer, start = new_optimizer(network, inputs.run.config), time.perf_counter()
    for loss in losses(network, inputs, graph, range(10**6)):
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        yield time.perf_counter() - start
        start = time.perf_counter()


def in_turns(sides):
    """Each side's median seconds a step, after a round of warming up."""
    rounds = [
        [statistics.mean(islice(side, STEPS_A_ROUND)) for side in sides] for _ in range(1 + ROUNDS)
    ]
    return map(statistics.median, zip(*rounds[1:], strict=True))


def check_same_model(inputs, graph):
    network, sample = (
        inputs.new_network(),
        graph.sample(inputs.entities.nodes, inputs.run.config.fanouts),
    )
    gcn, states = network.entity_gcn.gcn, network.standardize(inputs.vectors(sample.nodes))
    theirs = stock.pinsage(gcn, workers.to_dgl(sample), states)
    torch.testing.assert_close(gcn(sample.blocks, states), theirs, rtol=1e-3, atol=1e-4)


def keep_to(cores):
    """Every thread of this process, so that a sampling thread gets no core for free."""
    for thread in os.listdir("/proc/self/task"):  # noqa: PTH208
        os.sched_setaffinity(int(thread), cores)
    torch.set_num_threads(len(cores))


def compare(runs):
    rows = []
    for (preset, run), threads in product(runs.items(), (1, 2)):
        keep_to(CORES[:threads])
        inputs, graph = Inputs(run), graphstore.open(run.graph)
        check_same_model(inputs, graph)
        theirs, full = in_turns(
            [step_seconds(each, inputs, graph) for each in (stock.losses, ours("float32"))]
        )
        # Two steps, since a processor without bfloat16 takes seconds over each.
        _, mixed = islice(step_seconds(ours("bfloat16"), inputs, graph), 2)
        cells = f"{1000 * theirs:.1f}", f"{1000 * full:.1f}", f"**{theirs / full:.2f}x**"
        rows.append([f"`{preset}`", threads, *cells, f"{1000 * mixed:,.0f}"])
    keep_to(CORES)
    return table(["preset", "threads", "stock DGL, ms", "pzsl", "ratio", "pzsl in bfloat16"], rows)
