import time

import numpy as np
import pytest
import torch
from marks import needs_gpu

import cluster


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_batches_arrive_whole_and_in_order_on_the_device(device):
    def batches():
        time.sleep(0.1)
        for number in range(50):
            yield {"rows": [np.full((1000, 256), number, np.float32)], "name": "kept"}

    feed = cluster.Rank(device=torch.device(device)).feed(batches())
    # No value is read until the end, so that on a GPU the copies race the sums.
    means = [(batch["rows"][0].mean(), batch["name"]) for batch in feed]
    assert [(mean.item(), name) for mean, name in means] == [(n, "kept") for n in range(50)]
    assert means[0][0].device.type == device and feed.waited >= 0.1
