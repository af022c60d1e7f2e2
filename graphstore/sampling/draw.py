"""Drawing one hop's edges."""

from typing import Any

import numpy as np

from graphstore.intrinsics import LINE, borrow
from graphstore.sampling.kernel import DamagedGraphError, kernel
from graphstore.sampling.plan import (
    FANOUT,
    FILTERED,
    FLAGS,
    PER_TYPE,
    REPLACE,
    WEIGHTED,
    WITH_TYPES,
    WITH_WEIGHTS,
)
from graphstore.sampling.pooled import pick_positions
from graphstore.sampling.rows import gather_into, of_row
from graphstore.sampling.spans import node_spans, type_spans
from graphstore.sampling.streams import hop_stream
from graphstore.sampling.uniform import draw_uniformly


@kernel
def draw(
    indptr: np.ndarray,
    indices: np.ndarray,
    types: np.ndarray,
    weights: np.ndarray,
    marks: np.ndarray,
    has_options: bool | None,
    nodes: np.ndarray,
    streams: Any,
    rule: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The edges drawn into valid `nodes`: offsets, global sources, and any types and weights.

    `streams` is the hop's stream, or holds one for each node. If `has_options` is None, only the
    plain draw is compiled, which takes a third of the time.
    """
    spans, counts = node_spans(indptr, len(indices), nodes, rule[FANOUT])
    if has_options is not None and rule[FLAGS]:
        each = np.empty(len(nodes), np.uint64)
        each[:] = streams
        drawn = _draw_with_options(indices, types, weights, marks, spans, nodes, each, rule)
    else:
        offsets, sources, _ = draw_uniformly(
            indices, spans, counts, rule[FANOUT], nodes, streams, marks, False
        )
        nothing = borrow(offsets)[:0]
        drawn = offsets, sources, nothing.view(types.dtype), nothing.view(weights.dtype)
    least = most = indices.dtype.type(0)
    for i in range(len(drawn[1])):
        least, most = min(least, drawn[1][i]), max(most, drawn[1][i])
    if least < 0 or (len(drawn[1]) and most >= len(indptr) - 1):
        raise DamagedGraphError
    return drawn


@kernel
def _draw_with_options(
    indices: np.ndarray,
    types: np.ndarray,
    weights: np.ndarray,
    marks: np.ndarray,
    spans: np.ndarray,
    keys: np.ndarray,
    streams: np.ndarray,
    rule: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    flags, quotas, first = rule[FLAGS], rule[FANOUT : FANOUT + 1], keys
    if flags & (FILTERED | PER_TYPE):
        first, spans, kinds, type_quotas, type_keys = type_spans(types, spans, keys, streams, rule)
        if flags & PER_TYPE:
            quotas, keys, streams = type_quotas, type_keys, np.zeros(1, np.uint64)
    if flags & (FILTERED | REPLACE | WEIGHTED):
        pools = first if flags & FILTERED else np.arange(len(spans) + 1)
        offsets = np.empty(len(pools), indices.dtype)
        positions = pick_positions(
            weights, pools, spans, quotas, keys, streams, flags, marks, offsets
        )
        sources = _gather(indices, positions)
    else:
        keep = bool(flags & WITH_WEIGHTS) or not flags & PER_TYPE
        total = most = 0
        for i in range(len(spans)):
            count = min(spans[i].size, of_row(quotas, i))
            total, most = total + count, max(most, count)
        offsets, sources, positions = draw_uniformly(
            indices, spans, (total, most), quotas, keys, streams, marks, keep
        )
    drawn_types, drawn_weights = offsets[:0].view(types.dtype), offsets[:0].view(weights.dtype)
    if flags & WITH_TYPES:
        drawn_types = _repeat(kinds, offsets) if flags & PER_TYPE else _gather(types, positions)
    if flags & WITH_WEIGHTS:
        drawn_weights = _gather(weights, positions)
    if flags & PER_TYPE:
        offsets = _gather(offsets, first)
    return offsets, sources, drawn_types, drawn_weights


@kernel
def node_streams(nodes: np.ndarray, batches: np.ndarray, hop: int) -> tuple[np.ndarray, int, int]:
    """A stream for each node of several batches, given as rows of (end, seed); and their range."""
    streams, start = np.empty(len(nodes), np.uint64), np.uint64(0)
    for batch in range(len(batches)):
        streams[start : batches[batch, 0]] = hop_stream(batches[batch, 1], hop)
        start = batches[batch, 0]
    least, most = 1 << 62, -1
    for i in range(len(nodes)):
        least, most = min(least, nodes[i]), max(most, nodes[i])
    return streams, least, most


@kernel
def _gather(column: np.ndarray, positions: np.ndarray) -> np.ndarray:
    values = np.empty(len(positions), column.dtype)
    gather_into(values, 0, column, positions, 0, len(positions))
    return values


@kernel
def _repeat(kinds: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    out = np.empty(offsets[-1] + LINE, kinds.dtype)
    for span in range(len(kinds)):
        # A line of fixed length is one instruction, where any other would call memset.
        at, kind = offsets[span], kinds[span]
        for i in range(LINE):
            out[np.uint64(at + i)] = kind
        if offsets[span + 1] > at + LINE:
            out[at : offsets[span + 1]] = kind
    return out[: offsets[-1]]
