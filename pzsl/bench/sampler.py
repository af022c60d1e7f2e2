"""`pzsl bench sampler`: a row for each sampler, batch size and fan-out."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import product
from typing import Any, NamedTuple

import cluster
import graphstore
import workers
from graphstore import Graph, InputError
from graphstore.progress import note
from graphstore.sampling.plan import Fanout, Options
from graphstore.threads import CORES
from pzsl.choices import Placement
from pzsl.compute import Compute
from pzsl.tables import Table, printable
from workers.benchmark import time_sampler
from workers.sampler import Sampler

_COLUMNS = {
    "sampler": "{sampler}",
    "seeds": "{batch_size:,}",
    "fan-outs": "{fanouts}",
    "batches/s": "{batches_per_second:,.0f}",
    "edges/s": "{edges_per_second:,.0f}",
    "p50 ms": "{p50_ms:,.3f}",
    "p99 ms": "{p99_ms:,.3f}",
    "memory MB": "{megabytes:,.0f}",
}


class Cases(NamedTuple):
    fanouts: list[str]
    batch_sizes: list[int] | None
    threads: list[int]
    actors: list[int]


def run(
    store: str,
    cases: Cases,
    options: Options,
    placement: Placement,
    address: str | None,
    seconds: float,
) -> dict[str, Any]:
    # No edges yet: they may be too many for this machine, and meant for the actors alone.
    graph = graphstore.open(store, shards=[])
    hops = {text: parse_fanouts(text) for text in cases.fanouts}
    for fanouts in hops.values():
        graph.planner.plan(fanouts, options)
    for name in options["features"]:
        graph.features(name)
    sizes = cases.batch_sizes or sorted({min(size, graph.num_nodes) for size in (32, 1024)})
    if not cases.actors and (address or placement != "auto"):
        cases = cases._replace(actors=[2])
    rows = []
    for name, sampler in _samplers(graph, cases, placement, address):
        for size, (text, fanouts) in product(sizes, hops.items()):
            note(f"Timing {name}: {size:,} seeds at {text}")
            timing = time_sampler(sampler, size, fanouts, options, seconds)
            rows.append({"sampler": name, "batch_size": size, "fanouts": text} | asdict(timing))
    facts = {"store": graph.path, "num_nodes": graph.num_nodes, "num_edges": graph.num_edges}
    return facts | {"cores": CORES, "options": options, "rows": rows}


def parse_fanouts(text: str) -> list[Fanout]:
    def hop(part: str) -> Fanout:
        if "=" not in part:
            return int(part)
        pairs = (pair.rpartition("=") for pair in part.split("+"))
        return {name.strip(): int(count) for name, _, count in pairs}

    try:
        return [hop(part) for part in text.strip("[] ").split(",")]
    except ValueError:
        raise InputError(f"fan-outs {text!r}: write them as 15,10,5 or a=5+b=3,10") from None


def table(report: dict[str, Any]) -> Table:
    rows = (row | {"megabytes": row["memory_bytes"] / 1e6} for row in report["rows"])
    cells = [[cell.format(**row) for cell in _COLUMNS.values()] for row in rows]
    return Table(f"{printable(report['store'])}, {report['num_edges']:,} edges", [*_COLUMNS], cells)


def _samplers(
    graph: Graph, cases: Cases, placement: Placement, address: str | None
) -> Iterator[tuple[str, Sampler]]:
    for count in cases.threads or ([] if cases.actors else sorted({1, CORES})):
        local = workers.LocalSampler(graphstore.open(graph.path), count)
        yield f"{count} thread{'s' * (count > 1)}", local
    if cases.actors:
        with Compute(address=address).connected():
            cluster.check_reach(read=[graph.path])
            for count in cases.actors:
                with workers.SamplerPool(graph.path, count, placement) as pool:
                    started = len(pool.shards)
                    yield f"{started} {pool.placement} actor{'s' * (started > 1)}", pool
