"""How ranks find each other: at the addresses that Ray knows their nodes by, and no others.

Left alone, torch listens on every interface, and Gloo takes whatever the host's name resolves to,
which on many machines is loopback. Only the ranks import torch: Ray Train's controller loads this
module, and they start after it.
"""

import os
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import ray.train
from ray.train.backend import Backend, BackendConfig

from workers.ray_nodes import interface_of, listen

# All ranks are running by then, so a longer wait means a firewall.
_MEETING = timedelta(seconds=60)


@dataclass
class Rendezvous(BackendConfig):
    """Ranks meet through the file `meeting_file` if there is one, and else at rank 0's port."""

    backend: str
    timeout_s: int
    meeting_file: str | None

    @property
    def backend_cls(self) -> type[Backend]:
        return _Backend


class _Backend(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        place = backend_config.meeting_file or worker_group.execute_single(0, _open_port)
        worker_group.execute(_join, backend_config, place)


def _open_port() -> tuple[str, int, int]:
    listener = listen()
    host, port = listener.getsockname()[:2]
    return host, port, listener.detach()


def _join(config: Rendezvous, place: str | tuple[str, int, int]) -> None:
    from torch import distributed

    from cluster.summing import share_memory

    context = ray.train.get_context()
    index, count = context.get_world_rank(), context.get_world_size()
    # What torchrun would set, for libraries that look.
    os.environ.update(
        RANK=str(index),
        WORLD_SIZE=str(count),
        LOCAL_RANK=str(context.get_local_rank()),
        LOCAL_WORLD_SIZE=str(context.get_local_world_size()),
    )
    if interface := interface_of(ray.util.get_node_ip_address()):
        os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
        os.environ.setdefault("NCCL_SOCKET_IFNAME", f"={interface}")
    timeout = timedelta(seconds=config.timeout_s)
    store: distributed.Store
    if isinstance(place, str):
        store = distributed.FileStore(place, count)
    else:
        host, port, listener = place
        store = distributed.TCPStore(
            host, port, count, index == 0, _MEETING, master_listen_fd=None if index else listener
        )
    distributed.init_process_group(
        config.backend, store=store, timeout=timeout, rank=index, world_size=count
    )
    if config.backend == "gloo" and 1 < count == context.get_local_world_size():
        share_memory(config.timeout_s)
