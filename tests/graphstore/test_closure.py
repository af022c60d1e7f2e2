import numpy as np
import pytest
from scipy.sparse import csgraph, csr_array

from graphstore.sources.closure import closure_edges, closure_size


@pytest.mark.parametrize("hops", [1, 3, 9])
def test_the_closure_equals_shortest_paths(hops):
    src, dst = np.random.default_rng(0).integers(150, size=(2, 260))
    lengths = csgraph.shortest_path(
        csr_array((np.ones(260), (src, dst)), (150, 150)), unweighted=True
    )
    expected = sorted((v, int(lengths[u, v]), u) for u, v in np.argwhere(lengths <= hops).tolist())
    blocks = closure_edges(src, dst, 150, hops)
    assert [e for b in blocks for e in zip(b.dst, b.types, b.src, strict=True)] == expected
    assert closure_size(src, dst, 150, hops) == len(expected)
