"""Edges sorted by several machines.

Workers each sort a part of the input into a run, and then each merge a range of keys from all the
runs. Both steps can be repeated, so a lost worker costs only what it was working on.
"""

import copy
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from typing import Any, NamedTuple

from graphstore.building.band_sorter import BYTES_AN_EDGE, BandSorter
from graphstore.building.edges import Edges
from graphstore.building.keys import KeyLayout
from graphstore.building.parts import Parts
from graphstore.building.records import Records
from graphstore.building.shared_runs import (
    FENCE_STEP,
    SharedRun,
    key_ranges,
    merge_range,
    write_run,
)
from graphstore.cache import scratch_folder
from graphstore.errors import InputError
from graphstore.progress import progress
from graphstore.storage.location import Location
from graphstore.threads import Mapper

_USUAL_RANGE = 1 << 22


class Sorting(NamedTuple):
    """What every worker is told. `blocks` checks a part's chunks."""

    blocks: Callable[[Iterable[Any]], Iterator[Edges]]
    layout: KeyLayout
    memory: int
    scratch: Location


class _Sorted(NamedTuple):
    runs: dict[int, SharedRun]
    edges_given: int
    weighted: bool | None
    outcome: Any


class SpreadSort:
    def __init__(self, chunks: Iterable[Any], sorting: Sorting, spread: Mapper) -> None:
        # Copies, since chunks wait for a worker, and the caller may refill one array for each.
        parts = chunks if isinstance(chunks, Parts) else Parts(_alone, map(copy.deepcopy, chunks))
        self._spread, self._memory = spread, sorting.memory
        self._runs = defaultdict[int, list[SharedRun]](list)
        self.edges_given, kinds = 0, set[bool | None]()
        total = len(parts.items) if isinstance(parts.items, Sized) else None
        ours, theirs = itertools.tee(parts.items)
        with progress("Sorting edges", total, "parts") as bar:
            for part in spread(partial(_sort_part, sorting, parts.read), theirs):
                parts.finished(next(ours), part.outcome)
                for band, run in part.runs.items():
                    self._runs[band].append(run)
                self.edges_given += part.edges_given
                kinds.add(part.weighted)
                if {True, False} <= kinds:
                    raise InputError("some chunks have weights, and others lack them")
                bar.update()
        self.weighted = True in kinds

    def __len__(self) -> int:
        return sum(run.length for runs in self._runs.values() for run in runs)

    def drain(self) -> Iterator[tuple[int, Records]]:
        for band, runs in sorted(self._runs.items()):
            # Each run is read a fence too far, which a range must outweigh.
            size = max(_USUAL_RANGE, 4 * FENCE_STEP * len(runs))
            size = min(size, self._memory // 4 // BYTES_AN_EDGE[self.weighted])
            merge = partial(merge_range, self.weighted)
            yield from zip(itertools.repeat(band), self._spread(merge, key_ranges(runs, size)))


def _alone(chunk: Any) -> list[Any]:
    return [chunk]


def _sort_part(sorting: Sorting, read: Callable[[Any], Iterable[Any]], item: Any) -> _Sorted:
    outcome: list[Any] = []
    blocks = sorting.blocks(Parts(read, [item], lambda _, returned: outcome.append(returned)))
    if (first := next(blocks, None)) is None:
        return _Sorted({}, 0, None, *outcome)
    weighted, given = first.weights is not None, 0
    with scratch_folder() as spill:
        sorter = BandSorter(sorting.layout, weighted, sorting.memory, None, spill)
        for block in itertools.chain([first], blocks):
            sorter.add(block)
            given += len(block.src)
        runs = {
            band: write_run(sorting.scratch, (records for _, records in pieces), weighted)
            for band, pieces in itertools.groupby(sorter.drain(), lambda piece: piece[0])
        }
    return _Sorted(runs, given, weighted, *outcome)
