"""Layer-wise inference: every neighbour counts, and no node's state is computed twice."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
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
from workers.sampler import Sampler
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
    graph: Graph | Sampler,
    layers: Sequence[Callable[[Sample, torch.Tensor], torch.Tensor] | Layer],
    inputs: Any,
    nodes: npt.ArrayLike | None = None,
    *,
    fanouts: Sequence[Fanout] | None = None,
    include: Sequence[Any] = (),
    memory: int | str = "1GB",
    device: torch.device | str = "cpu",
    dtype: torch.dtype = torch.float32,
    folder: str | os.PathLike[str] | None = None,
) -> np.ndarray:
    """The last layer's output for `nodes`, or for the whole graph, mapped from a file.

    `layer(sample, x)` gets a sample of one hop and a row for each of its nodes, and returns one for
    each seed. `inputs[ids]` or `inputs(ids)` gives the first rows; floats become `dtype`. Given the
    `fanouts` of training, each hop keeps to the edge types that they name. With a `folder`, the
    same call again goes on where the last one stopped.
    """
    hops = [-1] * len(layers) if fanouts is None else list(map(every_edge, fanouts))
    if not layers or len(hops) != len(layers):
        raise InputError("inference needs at least one layer, and a fan-out for each")
    wanted: list[Nodes] = [range(graph.num_nodes)] * (len(layers) + 1)
    if nodes is not None:
        wanted = [graph.sample(nodes, []).nodes]
        for hop in hops:
            wanted.insert(0, reach(graph, listed(wanted[0]), [hop]))
    reader, budget = partial(_reader, device, dtype), parse_size(memory)
    states, identity = reader(inputs), [graph.fingerprint, hops, list(include)]
    if folder is not None:
        identity.append(_digest(states, wanted[0], wanted[-1], budget))

    with StateFiles(folder, identity) as files:
        for number, (layer, (sources, targets)) in enumerate(
            zip(layers, pairwise(wanted), strict=True), 1
        ):
            sent, name = states, f"layer {number}"
            if isinstance(layer, Layer):
                messages = partial(_messages, layer, states, sources, budget)
                sent = reader(files.fill(f"{name} messages", len(sources), messages), sources)
            cost = _row_bytes(sent, sources)
            size = max(
                budget // (_EDGE_BYTES + cost), (budget - len(sources) * cost) // _EDGE_BYTES
            )
            samples = partial(_samples, graph, targets, size, hops[-number], include)
            output = files.fill(name, len(targets), partial(_updates, layer, states, sent, samples))
            states = reader(output, targets)
    return output


def _reader(device: Any, dtype: torch.dtype, rows: Any, held: Nodes | None = None) -> Rows:
    """`rows` are those of the sorted nodes `held`, or of all."""
    look_up = rows if callable(rows) else rows.__getitem__
    if isinstance(rows, np.ndarray) and rows.flags.c_contiguous:
        look_up = partial(np.asarray(rows).take, axis=0)  # Several times as fast as indexing.

    def read(ids: np.ndarray) -> torch.Tensor:
        places: Any = held.searchsorted(ids) if isinstance(held, np.ndarray) else ids
        if isinstance(rows, torch.nn.Module):
            places = torch.from_numpy(places).to(device)
        found = torch.as_tensor(look_up(places))
        return found.to(device, dtype if found.is_floating_point() else None)

    return read


def _samples(
    graph: Graph | Sampler, nodes: Nodes, size: int, hop: Fanout, include: Sequence[Any], start: int
) -> Iterator[Sample]:
    for piece in pieces(graph, nodes, size, start) if len(nodes) else [listed(nodes)]:
        yield graph.sample(piece, [hop], include=include)


def _updates(
    layer: Any, states: Rows, sent: Rows, samples: Callable[[int], Iterator[Sample]], start: int
) -> Iterator[torch.Tensor]:
    for sample in samples(start):
        if isinstance(layer, Layer):
            rows = layer.update(sample, sent(sample.nodes), states(sample.seeds))
        else:
            rows = layer(sample, states(sample.nodes))
        yield _one_each(rows, sample.seeds)


def _messages(
    layer: Layer, states: Rows, nodes: Nodes, budget: int, start: int
) -> Iterator[torch.Tensor]:
    for ids in _runs(states, nodes, budget, start):
        yield _one_each(layer.message(states(ids)), ids)


def _runs(rows: Rows, nodes: Nodes, budget: int, start: int = 0) -> Iterator[np.ndarray]:
    step = max(1, budget // 4 // _row_bytes(rows, nodes))
    return (listed(nodes[low : low + step]) for low in range(start, max(1, len(nodes)), step))


def _digest(inputs: Rows, sources: Nodes, targets: Nodes, budget: int) -> str:
    digest = xxhash.xxh3_64(b"" if isinstance(targets, range) else targets.tobytes())
    for ids in _runs(inputs, sources, budget):
        digest.update(inputs(ids).cpu().contiguous().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def _one_each(rows: torch.Tensor, nodes: np.ndarray) -> torch.Tensor:
    if len(rows) != len(nodes):
        raise InputError(f"a layer returned {len(rows):,} rows for {len(nodes):,} destinations")
    return rows


def _row_bytes(rows: Rows, nodes: Nodes) -> int:
    return 4 * _ROW_COPIES * max(_LEAST_WIDTH, rows(listed(nodes[:1])).numel())
