import os
import signal

import pytest
import torch

import cluster
from graphstore import InputError


def test_a_ranks_error_reaches_the_driver_after_its_reports(ray_cluster):
    def work(rank):
        rank.report((rank.index, rank.mean(torch.tensor(float(rank.index), device=rank.device))))
        rank.mean(torch.zeros((), device=rank.device))
        if rank.index == 1:
            raise InputError("data.tsv: no good")

    reports = []
    with pytest.raises(InputError, match=r"^data.tsv: no good$"):
        cluster.launch(work, 2, on_report=reports.append)
    assert sorted(reports) == [(0, 0.5), (1, 0.5)]


def test_a_killed_rank_is_one_line(ray_cluster):
    with pytest.raises(InputError, match="worker 0 died"):
        cluster.launch(lambda _: os.kill(os.getpid(), signal.SIGKILL), 1)
