"""Layer-wise inference: every neighbour counts, and no node's state is computed twice."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import torch
import xxhash

from graphstore import Graph, InputError, Sample
from graphstore.memory import parse_size
from graphstore.sampling.plan import Fanout
from graphstore.sampling.sweep import Nodes, every_edge, listed, pieces, reach
from workers.state_files import StateFiles

# What a piece costs: bytes for each edge, and float32 copies of each source's row.
_EDGE_BYTES, _ROW_COPIES, _LEAST_WIDTH = 40, 4, 128

Rows = Callable[[np.ndarray], torch.Tensor]


class Layer(NamedTuple):
    """A layer in two parts, so that what each source sends is computed only once.

    `update(sample, messages, own)` gets a row for each source and one for each destination.
    """

    message: Callable[[torch.Tensor], torch.Tensor]
    update: Callable[[Sample, torch.Tensor, torch.Tensor], torch.Tensor]


@torch.inference_mode()
def infer(
    graph: Graph,
    layers: Sequence[Callable[[Sample, torch.Tensor], torch.Tensor] | Layer],
    inputs: Any,
    nodes: npt.ArrayLike | None = None,
    *,
    fanouts: Sequence[Fanout] | None = None,
    include: Sequence[Any] = (),
    memory: int | str = "1GB",
    device: torch.device | str = "cpu",
    folder: str | os.PathLike[str] | None = None,
) -> np.ndarray:
    """The last layer's output for `nodes`, or for the whole graph, mapped from a file.

    `layer(sample, x)` gets a sample of one hop and a row for each of its nodes, and returns one for
    each seed. `inputs[ids]` or `inputs(ids)` gives the first rows. Given the `fanouts` of
    training, each hop keeps to the edge types that they name. With a `folder`, the same call again
    goes on where the last one stopped.
    """
    hops = [-1] * len(layers) if fanouts is None else list(map(every_edge, fanouts))
    if not layers or len(hops) != len(layers):
        raise InputError("inference needs at least one layer, and a fan-out for each")
    wanted: list[Nodes] = [range(graph.num_nodes)] * (len(layers) + 1)
    if nodes is not None:
        wanted = [graph.sample(nodes, []).nodes]
        for hop in hops:
            wanted.insert(0, reach(graph, listed(wanted[0]), [hop]))
    budget = parse_size(memory)
    asked = "all" if nodes is None else xxhash.xxh3_64_hexdigest(listed(wanted[-1]).tobytes())
    files = StateFiles(folder, [graph.fingerprint, asked, hops])

    def reader(rows: Any, held: Nodes | None = None) -> Rows:
        look_up = rows if callable(rows) else rows.__getitem__

        def read(ids: np.ndarray) -> torch.Tensor:
            places = held.searchsorted(ids) if isinstance(held, np.ndarray) else ids
            return torch.as_tensor(look_up(places)).to(device, torch.get_default_dtype())

        return read

    def run(number: int, layer: Any, states: Rows, sources: Nodes, targets: Nodes) -> np.ndarray:
        sent, name = states, f"layer {number}"
        if isinstance(layer, Layer):
            step = max(1, budget // 4 // _row_bytes(states, sources))

            def send(start: int) -> Iterator[torch.Tensor]:
                for low in range(start, max(1, len(sources)), step):
                    yield layer.message(states(listed(sources[low : low + step])))

            sent = reader(files.fill(f"{name} messages", len(sources), send), sources)
        row_bytes = _row_bytes(sent, sources)
        size = max(
            budget // (_EDGE_BYTES + row_bytes), (budget - len(sources) * row_bytes) // _EDGE_BYTES
        )

        def update(start: int) -> Iterator[torch.Tensor]:
            for piece in pieces(graph, targets, size, start) if len(targets) else [listed(targets)]:
                sample = graph.sample(piece, [hops[-number]], include=include)
                if isinstance(layer, Layer):
                    yield layer.update(sample, sent(sample.nodes), states(piece))
                else:
                    yield layer(sample, states(sample.nodes))

        return files.fill(name, len(targets), update)

    with files:
        states = reader(inputs)
        for number, (layer, held) in enumerate(zip(layers, pairwise(wanted), strict=True), 1):
            output = run(number, layer, states, *held)
            states = reader(output, held[1])
    return output


def _row_bytes(rows: Rows, nodes: Nodes) -> int:
    return 4 * _ROW_COPIES * max(_LEAST_WIDTH, rows(listed(nodes[:1])).numel())
