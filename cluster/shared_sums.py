"""Sums among ranks on one node, through shared memory: Gloo's loopback is far slower."""

import ctypes
import mmap
import os
import select
import time
from contextlib import suppress
from typing import Self

import numpy as np
import torch
from torch import distributed

from graphstore.sampling.kernel import kernel

_SLOT_BYTES = 1 << 25
_PIECE = 2048
_SPIN_SECONDS = 0.02
_CLOSE_ON_EXEC = 1


class SharedSums:
    """Each rank has a slot and adds up one slice of all the slots. Pipes make the barriers."""

    def __init__(self, memory: mmap.mmap, inbox: int, peers: list[int], seconds: float) -> None:
        self._index, self._count = distributed.get_rank(), distributed.get_world_size()
        self._slots = np.frombuffer(memory, np.uint8).reshape(self._count + 1, -1)
        self._inbox, self._peers, self._seconds = inbox, peers, seconds
        self._arrivals = select.poll()
        self._arrivals.register(inbox, select.POLLIN)

    @classmethod
    def join(cls, seconds: float) -> Self | None:
        """Called by every rank. None for all, if one of them cannot open what the others share."""
        index, count = distributed.get_rank(), distributed.get_world_size()
        # Unlike files in /dev/shm, these have no size limit and cannot be left behind.
        # Conda's Python has no `os.memfd_create`.
        memory, (inbox, door) = ctypes.CDLL(None).memfd_create(b"sums", _CLOSE_ON_EXEC), os.pipe()
        os.ftruncate(memory, (count + 1) * _SLOT_BYTES)
        paths: list = [None] * count
        distributed.all_gather_object(
            paths, [f"/proc/{os.getpid()}/fd/{n}" for n in (memory, door)]
        )
        joined = None
        with suppress(OSError), open(paths[0][0], "r+b") as shared:  # noqa: PTH123
            peers = [os.open(paths[i][1], os.O_WRONLY) for i in range(count) if i != index]
            joined = cls(mmap.mmap(shared.fileno(), 0), inbox, peers, seconds)
        failures = torch.tensor(int(joined is None))
        distributed.all_reduce(failures)
        return None if failures else joined

    def add_up(self, flat: np.ndarray, divisor: int) -> None:
        """`flat` is float32 or float64."""
        step = _SLOT_BYTES // flat.itemsize
        for part in (flat[start : start + step] for start in range(0, len(flat), step)):
            slots = self._slots.view(flat.dtype)
            low, high = (len(part) * i // self._count for i in (self._index, self._index + 1))
            others = slice(low), slice(high, len(part))
            for cut in others:
                slots[self._index, cut] = part[cut]
            self._barrier()
            _add_slice(part, slots, self._index, low, high, part.dtype.type(divisor))
            self._barrier()
            for cut in others:
                part[cut] = slots[-1, cut]

    def _barrier(self) -> None:
        """A peer's byte for the next barrier may come early, but only once all are at this one."""
        try:
            for peer in self._peers:
                os.write(peer, b".")
        except BrokenPipeError:
            raise distributed.DistNetworkError("a rank on this node has gone") from None
        # A core that goes to sleep is slow to wake, and comes back with a cold cache.
        awake_until = time.monotonic() + _SPIN_SECONDS
        for _ in self._peers:
            while not self._arrivals.poll(0) and time.monotonic() < awake_until:
                os.sched_yield()
            if not self._arrivals.poll(1000 * self._seconds):
                raise distributed.DistNetworkError(f"a rank did not come in {self._seconds:g} s")
            os.read(self._inbox, 1)


@kernel
def _add_slice(
    own: np.ndarray, slots: np.ndarray, index: int, low: int, high: int, divisor: float
) -> None:
    """In rank order, into `own` and into the last slot, a piece that fits the cache at a time."""
    for start in range(low, high, _PIECE):
        stop = min(high, start + _PIECE)
        mine, total = own[start:stop], slots[-1][start:stop]
        for rank in range(len(slots) - 1):
            term = mine if rank == index else slots[rank][start:stop]
            for i in range(len(total)):
                total[i] = total[i] + term[i] if rank else term[i]
        for i in range(len(total)):
            mine[i] = total[i] = total[i] / divisor
