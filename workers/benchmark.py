"""Timing a sampler on a user's own store."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from graphstore import InputError, derive_seed
from graphstore.memory import private_bytes
from graphstore.sampling.plan import Fanout, Options
from workers.sampler import Sampler

# Enough distinct seeds that a large graph cannot hide in the processor's cache.
_SEEDS = 1 << 19
_MOST_BATCHES = 1 << 13
_LEAST_BATCHES = 8
_MEMORY_SECONDS = 0.05


@dataclass(frozen=True)
class Timing:
    """Rates are those of a prefetching stream, and latencies those of one blocking call."""

    batches_per_second: float
    edges_per_second: float
    p50_ms: float
    p99_ms: float
    calls_timed: int
    # The most private memory seen in this process, with that of any actors at the end.
    memory_bytes: int


def time_sampler(
    sampler: Sampler, batch_size: int, fanouts: Sequence[Fanout], options: Options, seconds: float
) -> Timing:
    """A fifth of `seconds` warms the caches; the rest is split between the two measures."""
    num_nodes = sampler.graph.num_nodes
    if not 1 <= batch_size <= num_nodes:
        raise InputError(
            f"{sampler.graph.path}: has {num_nodes:,} nodes, so no batch of {batch_size:,}"
        )
    rng = np.random.default_rng(0)
    count = max(_LEAST_BATCHES, min(_MOST_BATCHES, _SEEDS // batch_size))
    batches = cycle([rng.choice(num_nodes, batch_size, replace=False) for _ in range(count)])

    def stream(purpose: str, duration: float) -> tuple[float, float, int]:
        start, edges, memory, looked = time.perf_counter(), 0, 0, 0.0
        samples = sampler.stream(batches, fanouts, derive_seed(0, purpose), **options)
        for done, sample in enumerate(samples, 1):
            edges, elapsed = edges + sample.num_edges, time.perf_counter() - start
            if elapsed >= looked:
                memory, looked = max(memory, private_bytes()), elapsed + _MEMORY_SECONDS
            if elapsed > duration and done >= _LEAST_BATCHES:
                break
        return done / elapsed, edges / elapsed, memory

    def calls(duration: float) -> Iterator[float]:
        deadline = time.perf_counter() + duration
        for seed, batch in enumerate(batches):
            start = time.perf_counter()
            sampler.sample(batch, fanouts, seed, **options)
            yield 1000 * (time.perf_counter() - start)
            if start > deadline and seed + 1 >= _LEAST_BATCHES:
                return

    sampler.sample(next(batches), fanouts, **options)
    stream("warming", seconds / 5)
    latencies = list(calls(2 * seconds / 5))
    batch_rate, edge_rate, memory = stream("timing", 2 * seconds / 5)
    p50, p99 = np.percentile(latencies, [50, 99]).tolist()
    return Timing(batch_rate, edge_rate, p50, p99, len(latencies), memory + sampler.remote_bytes())
