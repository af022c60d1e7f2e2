"""What a pool's client does for a sample, under each placement."""

from functools import partial
from itertools import cycle, pairwise

import numpy as np

from graphstore import Graph, Sample
from graphstore.errors import InputError
from graphstore.sampling.batches import Batches
from graphstore.sampling.packed import Packed, unpack
from graphstore.sampling.plan import MAX_ITEMS, TOO_MANY_EDGES, Plan
from graphstore.sampling.stepwise import Stepwise
from workers.pool.links import Links
from workers.pool.routing import regroup, route
from workers.pool.row_cache import RowCache


class Replicated:
    """Any actor makes whole samples. Features are read here, since the store fits any node."""

    def __init__(self, graph: Graph, links: Links, actors: int) -> None:
        self._graph, self.links, self._turns = graph, links, cycle(range(actors))

    def sample(self, batches: Batches, plan: Plan) -> list[Sample]:
        if hops := len(plan.rules):
            question = ["sample", plan.text], batches
            ((nodes, structure, *columns, cuts),) = self.links.ask({next(self._turns): question})
            asked = zip(("types", "weights"), columns, strict=True)
            types, weights = ([column] if name in plan.columns else [] for name, column in asked)
            samples = unpack(Packed([nodes], [structure], types, weights, cuts.tolist()), hops)
        else:
            samples = self._graph.sampler.sample(*batches, plan)
        return self._graph.with_rows(samples, plan)


class Partitioned:
    """Each actor draws for the nodes that it owns, and samples are put together here."""

    def __init__(self, graph: Graph, links: Links, bounds: list[int], cache_bytes: int) -> None:
        self._graph, self.links, self._bounds = graph, links, np.array(bounds)
        self._stepwise = Stepwise(graph.num_nodes)
        self._caches: dict[str | None, RowCache] = {}
        self._cache_bytes = cache_bytes

    def sample(self, batches: Batches, plan: Plan) -> list[Sample]:
        samples = self._stepwise.sample(self._draw, batches, plan)
        if not (plan.degrees or plan.features):
            return samples
        nodes, places = self._stepwise.distinct([sample.nodes for sample in samples])
        for name in [None] * plan.degrees + [*plan.features]:
            rows = self._cache(name).take(nodes, partial(self._fetch, name))
            for sample, own in zip(samples, places, strict=True):
                own_rows = rows if len(samples) == 1 else rows.take(own, axis=0)
                if name is None:
                    sample.degrees = own_rows
                else:
                    sample.features[name] = own_rows
        return samples

    def _draw(self, batches: Batches, plan: Plan, hop: int) -> list[np.ndarray]:
        routed, places, tables = route(*batches, self._bounds)
        questions, start = {}, 0
        for index, count in enumerate(tables[:, -1, 0].tolist()):
            # An answer is needed even for no nodes, since it gives the arrays' types.
            if count or not (index or len(routed)):
                own = routed[start : (start := start + count)], tables[index]
                questions[index] = ["draw", plan.text, hop], own
        answers = self.links.ask(questions)
        if len(answers) == 1:
            return answers[0]
        given, sources, *columns = map(np.concatenate, zip(*answers, strict=True))
        if len(given) + len(sources) > MAX_ITEMS:
            raise InputError(TOO_MANY_EDGES)
        drawn = list(regroup(places, tables, given, sources))
        for column in columns:
            drawn.append(regroup(places, tables, given, column)[1])
        return drawn

    def _cache(self, name: str | None) -> RowCache:
        if name not in self._caches:
            if name is None:
                cache = RowCache((self._graph.num_nodes,), np.dtype(np.int64), self._cache_bytes)
            else:
                features = self._graph.features(name)
                cache = RowCache(features.shape, features.dtype, self._cache_bytes)
            self._caches.setdefault(name, cache)
        return self._caches[name]

    def _fetch(self, name: str | None, nodes: np.ndarray) -> np.ndarray:
        header = ["rows", name, name and self._graph.features(name).checksum]
        cuts = enumerate(pairwise(nodes.searchsorted(self._bounds).tolist()))
        answers = self.links.ask({i: (header, [nodes[a:b]]) for i, (a, b) in cuts if a < b})
        return np.concatenate([rows for (rows,) in answers])
