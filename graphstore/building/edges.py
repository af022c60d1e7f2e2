"""The edges that callers hand to a build, checked and cut into blocks."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from graphstore.errors import InputError

_KERNEL_TYPES = tuple(map(np.dtype, (np.int64, np.int32, np.uint32, np.uint8)))


class Edges(NamedTuple):
    """Arrays of one length. `types` are positions in the build's `edge_types`."""

    src: np.ndarray
    dst: np.ndarray
    types: np.ndarray | None = None
    weights: np.ndarray | None = None

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self if column is not None)

    def part(self, rows: slice | np.ndarray) -> "Edges":
        return Edges._make(None if column is None else column[rows] for column in self)


def checked_blocks(
    num_nodes: int, num_types: int, size: int, reverse: bool, chunks: Iterable[Any]
) -> Iterator[Edges]:
    """Contiguous blocks of at most `size` edges, every id in range."""
    blocks = _checked(chunks, num_nodes, num_types, size)
    return _with_reverses(blocks, num_types) if reverse else blocks


def _checked(chunks: Iterable[Any], num_nodes: int, num_types: int, size: int) -> Iterator[Edges]:
    weighted = None
    for number, chunk in enumerate(chunks):
        try:
            edges = _as_edges(chunk, num_types)
            weighted = edges.weights is not None if weighted is None else weighted
            if weighted != (edges.weights is not None):
                raise InputError("has weights or lacks them, unlike the chunks before it")
            for start in range(0, len(edges.src), size):
                src, dst, types, weights = edges.part(slice(start, start + size))
                yield Edges(
                    _integers(src, num_nodes, "node"),
                    _integers(dst, num_nodes, "node"),
                    None if types is None else _integers(types, num_types, "edge type"),
                    None if weights is None else _weights(weights),
                )
        except InputError as error:
            raise InputError(f"chunk {number}: {error}") from None


def _with_reverses(blocks: Iterable[Edges], num_types: int) -> Iterator[Edges]:
    """Type `t` reverses to `num_types + t`. An untyped self-loop is its own reverse."""
    for block in blocks:
        yield block
        if block.types is None:
            back = block.part(block.src != block.dst)
        else:
            back = block._replace(types=block.types.astype(np.int32) + num_types)
        if len(back.src):
            yield back._replace(src=back.dst, dst=back.src)


def _as_edges(chunk: Any, num_types: int) -> Edges:
    if not hasattr(chunk, "__len__") or not 2 <= len(chunk) <= 4:
        raise InputError("is not (src, dst) arrays, with optional types and weights")
    edges = Edges(*(None if column is None else np.asarray(column) for column in chunk))  # type: ignore[arg-type]
    shapes = {column.shape for column in edges if column is not None}
    if len(shapes) > 1 or edges.src.ndim != 1:
        raise InputError(f"needs one-dimensional arrays of one length, not {sorted(shapes)}")
    if (edges.types is None) == bool(num_types):
        raise InputError("types and `edge_types` go together; for weights use Edges(weights=...)")
    return edges


def _integers(values: np.ndarray, count: int, kind: str) -> np.ndarray:
    if values.dtype.kind not in "iu":
        raise InputError(f"{kind} ids must be integers, not {values.dtype}")
    usable = np.ascontiguousarray(
        values, values.dtype if values.dtype in _KERNEL_TYPES else np.int64
    )
    # Read as unsigned, a negative id is at least half the range of its type.
    unsigned = usable.view(f"u{usable.itemsize}")
    if unsigned.max() >= min(count, np.iinfo(usable.dtype).max + 1):
        value = values[unsigned.argmax()]
        raise InputError(f"{kind} id {value} is out of range: there are {count:,} {kind}s")
    return usable


def _weights(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "biuf" or not (abs(values) <= np.finfo(np.float32).max).all():
        raise InputError("weights must be finite numbers that fit in float32")
    return values
