import os
import re
import runpy
import signal
import threading
from pathlib import Path

import pytest
import torch
from torch import distributed

import cluster
from cluster import summing
from graphstore import InputError

GPUS = torch.cuda.device_count()


def test_a_ranks_error_reaches_the_driver_after_its_reports_and_is_not_retried(ray_cluster):
    def work(rank):
        rank.report((rank.index, rank.mean(rank.index)))
        rank.mean(0)
        if rank.index == 1:
            raise InputError("data.tsv: no good")

    reports = []
    with pytest.raises(InputError, match=r"^data.tsv: no good$"):
        cluster.launch(work, 2, on_report=reports.append, restarts=3)
    assert sorted(reports) == [(0, 0.5), (1, 0.5)]


def test_a_killed_rank_is_one_line(ray_cluster):
    with pytest.raises(InputError, match="worker 0 died"):
        cluster.launch(lambda _: os.kill(os.getpid(), signal.SIGKILL), 1)


def test_an_error_that_cannot_be_pickled_is_still_shown(ray_cluster):
    def work(_):
        raise ValueError("a bug", threading.Lock())

    with pytest.raises(RuntimeError, match=r"(?s)in work.*a bug"):
        cluster.launch(work, 1)


def test_three_ranks_resume_bit_for_bit(ray_cluster, tmp_path):
    """From three on, the order of a sum matters."""

    def train(rank, name, last):
        torch.manual_seed(rank.index)
        layers = [torch.nn.Linear(301, 301) for _ in range(5)]
        model = rank.distribute(torch.nn.Sequential(*layers, torch.nn.Dropout()))
        optimizer = torch.optim.Adam(model.parameters())
        checkpoint = cluster.Checkpoint(tmp_path / name, rank, model=model, optimizer=optimizer)
        for _ in range(checkpoint.resume(), last):
            optimizer.zero_grad()
            model(torch.randn(9, 301)).square().sum().backward()
            optimizer.step()
        checkpoint.save(last)
        return [parameter.detach() for parameter in model.parameters()]

    def work(rank):
        train(rank, "resumed", 3)
        whole = train(rank, "whole", 6)
        assert summing._shared
        summing._shared = None  # As if the ranks had come back on several nodes.
        return train(rank, "resumed", 6), whole, rank.mean(10.0**rank.index)

    ranks = cluster.launch(work, 3, gpus=0)
    torch.testing.assert_close(ranks, [(ranks[0][1], ranks[0][1], 37.0)] * 3, rtol=0, atol=0)


@pytest.mark.skipif(GPUS > 0, reason="there is a GPU")
def test_missing_gpus_are_named(ray_cluster):
    with pytest.raises(InputError, match=r"need .* 1 GPU\(s\) each, but .* 0 GPU\(s\) in all"):
        cluster.launch(print, 1, gpus=1)


@pytest.mark.skipif(GPUS < 2, reason="there are not two GPUs")
def test_ranks_with_a_gpu_each_gather_over_nccl(ray_cluster):
    def work(rank):
        rows = torch.full((2 - rank.index, 1), 1.0 + rank.index, device=rank.device)
        whole = rank.gather(rows.requires_grad_(), 3)
        whole.sum().backward()
        return distributed.get_backend(), whole.flatten().tolist(), rows.grad.unique().tolist()

    assert cluster.launch(work, 2) == [("cpu:gloo,cuda:nccl", [1, 2, 1], [2])] * 2


def test_the_example_of_ones_own_loop_learns(ray_cluster, tmp_path, capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples/distributed.py")["main"](tmp_path)
    output = capsys.readouterr().out
    assert "trained for 117 steps" in output
    assert float(re.findall(r"loss (\S+)", output)[-1]) < 0.5  # Guessing gives 2.08.
