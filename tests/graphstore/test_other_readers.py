import numpy as np
import pytest
import tensorstore
import zarr

import graphstore


def with_zarr(path):
    return zarr.open_array(path, mode="r")[:]


def with_tensorstore(path):
    spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(path)}}
    return tensorstore.open(spec).result().read().result()


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("read", [with_zarr, with_tensorstore])
def test_a_store_is_plain_zarr(tmp_path, read, compress):
    rng = np.random.default_rng(0)
    dst, src = np.divmod(np.sort(rng.choice(9000**2, 70_000, replace=False)), 9000)
    weights, rows = rng.random(70_000, np.float32), rng.random((9000, 8)).astype(np.float16)
    edges = graphstore.Edges(src, dst, np.zeros(70_000, int), weights)
    options = {"edge_types": ["a"], "features": {"x": rows}, "texts": ["é"] * 9000}
    graph = graphstore.build([edges], tmp_path, num_nodes=9000, compress=compress, **options)
    expected = {
        "indptr": dst.searchsorted(np.arange(9001)),
        "indices": src,
        "types": edges.types,
        "weights": weights,
        "features/x/values": rows,
        "texts_bytes": list("é".encode() * 9000),
    }
    for name, values in expected.items():
        assert np.array_equal(read(tmp_path / name), values), name
    assert np.array_equal(graph.sample(np.arange(9000), [-1]).blocks[0].indices, src)
    assert zarr.open_group(tmp_path, mode="r").attrs["num_edges"] == 70_000
    assert (len((tmp_path / "indices/c/0").read_bytes()) < 40_000) == compress
