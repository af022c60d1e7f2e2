"""The nodes of a Ray cluster, and how to put work on one of them."""

import socket
from collections.abc import Sequence
from typing import Any, NamedTuple

import psutil
import ray

_NODE_LABEL = "ray.io/node-id"


class Node(NamedTuple):
    address: str
    id: str
    memory: float


def live_nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]


def working_nodes() -> list[Node]:
    """In order of address. A head with no CPUs is meant to be left alone."""
    alive = live_nodes()
    working = [node for node in alive if node["Resources"].get("CPU")] or alive
    return sorted(
        Node(node["NodeManagerAddress"], node["NodeID"], node["Resources"].get("memory", 0))
        for node in working
    )


def this_node() -> str:
    return ray.get_runtime_context().get_node_id()


def placed_on(node: str, spares: Sequence[str] | None = None) -> dict[str, Any]:
    """Options for a task or an actor that reserves no CPU.

    With `spares` it outlives its node: it moves to the first of them that is left, or anywhere.
    """
    options = {"num_cpus": 0, "scheduling_strategy": "DEFAULT"}
    options["label_selector"] = {_NODE_LABEL: node}
    if spares is not None:
        selectors = [*({_NODE_LABEL: spare} for spare in spares), {_NODE_LABEL: f"!{node}"}]
        options["fallback_strategy"] = [{"label_selector": each} for each in selectors]
    return options


def listen() -> socket.socket:
    """A free port at this node's own address, which is loopback on an embedded cluster."""
    host = ray.util.get_node_ip_address()
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, 0), family=family, backlog=1024)


def interface_of(host: str) -> str | None:
    """The network interface of this machine that has that address, if any does."""
    for name, addresses in psutil.net_if_addrs().items():
        if any(each.address == host.strip("[]") for each in addresses):
            return name
    return None
