"""Clustering entities under their hypernyms."""

import heapq
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from functools import cache

from graphstore import Graph


def hypernyms_above(graph: Graph, names: Iterable[str]) -> dict[str, str]:
    """The first hypernym of each of these nodes, and of each of those, up to the roots."""
    parents: dict[str, str] = {}
    for name in names if "hypernym" in graph.edge_types else ():
        (node,) = graph.find([name])
        while node >= 0 and name not in parents and len(above := graph.neighbors(node, "hypernym")):
            node, (parents[name],) = above[0], graph.names(above[:1])
            name = parents[name]
    return parents


def cluster_entities(
    parents: Mapping[str, str], counts: Counter[str], clusters: int
) -> dict[str, str | None]:
    """Map each entity to its nearest kept hypernym, or to None if it has none.

    The rarest cluster is folded into its parent until only `clusters` are left. Entities
    with a count of zero are mapped too, but decide nothing.
    """

    @cache
    def ancestry(name: str) -> list[str]:
        chain = [name]
        while (above := parents.get(chain[-1])) and above not in chain:
            chain.append(above)
        return chain

    kept = +counts
    queue = sorted((count, name) for name, count in kept.items())
    while len(kept) > clusters:
        count, name = heapq.heappop(queue)
        if kept.get(name) != count:
            continue
        del kept[name]
        # A node on a cycle of hypernyms would be folded round it for ever.
        if (above := parents.get(name)) and name not in ancestry(above):
            kept[above] += count
            heapq.heappush(queue, (kept[above], above))

    def nearest(name: str, among: Container[str | None]) -> str | None:
        return next((node for node in ancestry(name) if node in among), None)

    used = {nearest(name, kept) for name in +counts}
    return {name: nearest(name, used) for name in counts}
