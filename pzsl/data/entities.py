"""Clustering entities under their hypernyms."""

import heapq
from collections import Counter
from collections.abc import Container
from functools import cache

from graphstore import Graph


def cluster_entities(graph: Graph, counts: Counter[str], clusters: int) -> dict[str, str | None]:
    """Map each entity node to its nearest kept hypernym, or to None if it has none.

    The rarest cluster is folded into its parent until only `clusters` are left. Entities
    with a count of zero are mapped too, but decide nothing.
    """

    @cache
    def parent(name: str) -> str | None:
        if "hypernym" not in graph.edge_types:
            return None
        parents = graph.neighbors(graph.ids([name])[0], "hypernym")
        return graph.names(parents[:1])[0] if len(parents) else None

    @cache
    def ancestry(name: str) -> list[str]:
        chain = [name]
        while (above := parent(chain[-1])) and above not in chain:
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
        if (above := parent(name)) and name not in ancestry(above):
            kept[above] += count
            heapq.heappush(queue, (kept[above], above))

    def nearest(name: str, among: Container[str | None]) -> str | None:
        return next((node for node in ancestry(name) if node in among), None)

    used = {nearest(name, kept) for name in +counts}
    return {name: nearest(name, used) for name in counts}
