"""What a sample must be, in plain Python."""

from collections import Counter, defaultdict

import numpy as np

import graphstore

TYPES = ["a", "b", "c", "d"]


def build(path, edges, num_nodes, types=TYPES, **options):
    """`edges` maps (source, destination, type) to a weight."""
    columns = np.array(list(edges), int).reshape(-1, 3).T
    chunk = graphstore.Edges(*columns, np.array(list(edges.values()), float))
    return graphstore.build([chunk], path, num_nodes=num_nodes, edge_types=types, **options)


def varied_edges():
    """Degrees on both sides of every limit that the kernels have, and some weights of zero."""
    rng = np.random.default_rng(0)
    degrees = [0, 1, 15, 16, 17, 63, 64, 65, 96, 97, 300, 1100, 4096, 4097, 4999]
    degrees += rng.integers(12, size=5000 - len(degrees)).tolist()
    return {
        (source, node, int(rng.integers(4))): float(rng.choice([0, 0.5, 1, 64]))
        for node, degree in zip(rng.permutation(5000).tolist(), degrees, strict=True)
        for source in rng.choice(5000, degree, replace=False).tolist()
    }


def check(sample, edges, seeds, fanouts, replace=False, weighted=False, edge_types=None):
    """The sample must have its types and weights."""
    into = defaultdict(set)
    for (source, node, kind), weight in edges.items():
        if (weight or not weighted) and (edge_types is None or TYPES[kind] in edge_types):
            into[node].add((source, kind, weight))
    known = dict.fromkeys(seeds)
    for fanout, block in zip(fanouts, reversed(sample.blocks), strict=True):
        assert block.num_dst == len(known)
        assert block.indptr[0] == 0 and block.indptr[-1] == len(block.indices)
        columns = sample.nodes[block.indices], block.types, block.weights
        everything = list(zip(*(column.tolist() for column in columns), strict=True))
        for row, node in enumerate(list(known)):
            drawn = everything[block.indptr[row] : block.indptr[row + 1]]
            assert set(drawn) <= into[node]
            if isinstance(fanout, dict):
                for kind, name in enumerate(TYPES):
                    own, real = ([e for e in each if e[1] == kind] for each in (drawn, into[node]))
                    _check_count(own, real, fanout.get(name, 0), replace)
            else:
                _check_count(drawn, into[node], fanout, replace)
            known |= dict.fromkeys(source for source, _, _ in drawn)
        assert block.num_src == len(known)
    assert sample.nodes.tolist() == list(known)


def _check_count(drawn, real, fanout, replace):
    if replace and fanout >= 0:
        assert len(drawn) == (fanout if real else 0)
    else:
        assert len(drawn) == (len(real) if fanout < 0 else min(fanout, len(real)))
        assert all(count == 1 for count in Counter(drawn).values())
