"""Sorted runs on storage that several machines reach, read back a range of keys at a time."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphstore.building.records import Records, joined, sort_and_merge
from graphstore.errors import InputError, StoreError
from graphstore.storage.lease import LEASE, Lease
from graphstore.storage.location import Location

# The driver knows every key at this step along a run, and so where any range of keys lies.
FENCE_STEP = 1 << 12
_READS_AT_ONCE = 8
_LAST_KEY = np.iinfo(np.uint64).max


class SharedRun(NamedTuple):
    """Keys are in the file, and any weights in one beside it."""

    file: Location
    length: int
    fences: np.ndarray
    last_key: int


class KeyRange(NamedTuple):
    """The keys from `least` to `most`, which lie within these (file, start, stop) of the runs."""

    least: int
    most: int
    slices: list[tuple[Location, int, int]]


@contextmanager
def shared_scratch(store: Location, staging: Path) -> Iterator[Location]:
    """A place for runs, on the storage that the store is bound for."""
    scratch = Location.of(staging / "runs") if store.local else store / ".runs"
    with ExitStack() as stack:
        if scratch.local:
            scratch.local.mkdir()
        else:
            # A killed build's lease is what lets the next one clear its files away.
            inherited = (store / LEASE).call("exists")
            stack.enter_context(Lease(store)).in_use = inherited
        try:
            yield scratch
        finally:
            with suppress(StoreError):
                for file in scratch.files():
                    file.call("rm_file")


def write_run(scratch: Location, pieces: Iterable[Records], weighted: bool) -> SharedRun:
    """Under a new name, since a worker that was given up for lost may still be writing."""
    file, length, fences = scratch / uuid.uuid4().hex, 0, []
    with ExitStack() as stack:
        streams = [stack.enter_context(f.call("open", "wb")) for f in _columns(file, weighted)]
        for records in pieces:
            for stream, column in zip(streams, records, strict=False):
                stream.write(column.data.cast("B"))
            fences.append(records.keys[-length % FENCE_STEP :: FENCE_STEP].copy())
            length += len(records.keys)
    return SharedRun(file, length, np.concatenate(fences), int(records.keys[-1]))


def key_ranges(runs: Sequence[SharedRun], size: int) -> Iterator[KeyRange]:
    """Ranges of about `size` records that cover the runs, in order."""
    fences = np.sort(np.concatenate([run.fences for run in runs]))
    starts = np.unique(fences[:: max(1, size // FENCE_STEP)])
    cuts = [[*run.fences.searchsorted(starts).tolist(), len(run.fences)] for run in runs]
    ends = [*(start - 1 for start in starts[1:].tolist()), _LAST_KEY]
    for i, (least, most) in enumerate(zip(starts.tolist(), ends, strict=True)):
        slices = [
            (run.file, max(0, cut[i] - 1) * FENCE_STEP, min(run.length, cut[i + 1] * FENCE_STEP))
            for run, cut in zip(runs, cuts, strict=True)
            if cut[i + 1] and run.last_key >= least
        ]
        yield KeyRange(least, most, slices)


def merge_range(weighted: bool, wanted: KeyRange) -> Records:
    def read(place: tuple[Location, int, int]) -> Records:
        file, start, stop = place
        span = {"start": 8 * start, "end": 8 * stop}
        keys, *weights = (each.call("cat_file", **span) for each in _columns(file, weighted))
        if any(len(column) != 8 * (stop - start) for column in (keys, *weights)):
            raise InputError(f"{file}: was cut short during the build")
        records = Records(np.frombuffer(keys, np.uint64), np.frombuffer(b"".join(weights)))
        low = records.keys.searchsorted(np.uint64(wanted.least))
        return records.part(
            int(low), int(records.keys.searchsorted(np.uint64(wanted.most), "right"))
        )

    with ThreadPoolExecutor(_READS_AT_ONCE) as threads:
        return sort_and_merge(joined(list(threads.map(read, wanted.slices))))


def _columns(file: Location, weighted: bool) -> list[Location]:
    return [file, Location(f"{file}.weights")][: 1 + weighted]
