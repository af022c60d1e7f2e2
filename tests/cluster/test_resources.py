import threading

import pytest
import ray

from cluster import resources
from graphstore import InputError


def test_a_busy_cluster_is_named_or_waited_for(ray_cluster, monkeypatch):
    monkeypatch.setattr(resources, "_GRACE_SECONDS", 1)
    other = ray.util.placement_group([{"CPU": ray.cluster_resources()["CPU"]}])
    assert other.wait(30)
    try:
        with pytest.raises(InputError, match="other work leaves"):
            resources.allot(1, gpus=0)
    finally:
        threading.Timer(2, ray.util.remove_placement_group, [other]).start()
    assert resources.allot(1, gpus=0, wait=60).workers == 1
