"""Sorted runs of records, on disk or in memory, and their merge."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from graphstore.building.records import Records, joined, sort_and_merge
from graphstore.storage.chunk_files import ChunkFiles


class DiskRun:
    """Written once and read once. Reading gives the disk back."""

    def __init__(self, folder: Path, rows_per_file: int) -> None:
        self._keys = ChunkFiles(folder / "keys", np.uint64, rows_per_file)
        self._weights = ChunkFiles(folder / "weights", np.float64, rows_per_file)

    def __len__(self) -> int:
        return len(self._keys)

    def append(self, records: Records) -> None:
        self._keys.append(records.keys)
        self._weights.append(records.weights)

    def take(self, count: int) -> Records:
        return Records(self._keys.take(count), self._weights.take(count))


class MemoryRun:
    def __init__(self, records: Records) -> None:
        self._records = records

    def __len__(self) -> int:
        return len(self._records.keys)

    def take(self, count: int) -> Records:
        taken, self._records = self._records.part(0, count), self._records.part(count)
        return taken


def merge(runs: Sequence[DiskRun | MemoryRun], window: int) -> Iterator[Records]:
    """The runs' distinct keys in order, in pieces of about `window` records at most."""
    share = max(64, window // len(runs))
    heads = [run.take(share) for run in runs]
    while any(len(head.keys) for head in heads):
        # No run can still hold a key up to the least of these.
        lasts = [head.keys[-1] for head, run in zip(heads, runs, strict=True) if len(run)]
        bound = min(lasts, default=np.uint64(np.iinfo(np.uint64).max))
        parts = []
        for i, (head, run) in enumerate(zip(heads, runs, strict=True)):
            if cut := int(head.keys.searchsorted(bound, "right")):
                parts.append(head.part(0, cut))
                rest, fresh = head.part(cut), run.take(cut)
                heads[i] = joined([rest, fresh]) if len(rest.keys) else fresh
        yield parts[0] if len(parts) == 1 else sort_and_merge(joined(parts))
