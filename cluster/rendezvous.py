"""How the ranks of an embedded cluster find each other.

Torch's usual rendezvous listens on every interface whatever address it is given, so these ranks
meet through a file.
"""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import ray.train
from ray.train.backend import Backend
from ray.train.torch import TorchConfig
from torch import distributed


@dataclass
class FileRendezvous(TorchConfig):
    """`init_method` is a `file://` URL."""

    @property
    def backend_cls(self) -> type[Backend]:
        return _FileBackend


class _FileBackend(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        worker_group.execute(_join, backend_config)


def _join(config: FileRendezvous) -> None:
    context = ray.train.get_context()
    distributed.init_process_group(
        config.backend,
        config.init_method,
        timeout=timedelta(seconds=config.timeout_s),
        rank=context.get_world_rank(),
        world_size=context.get_world_size(),
    )
