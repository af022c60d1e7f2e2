"""Samples on demand, in this process or from Ray actors, and the GCN that consumes them."""

from graphstore.lazy import lazy_exports

__getattr__ = lazy_exports(
    __name__,
    {
        "GraphSage": "graphsage",
        "Layer": "inference",
        "Loader": "loader",
        "LocalSampler": "sampler",
        "Neighborhoods": "neighborhoods",
        "PinSage": "pinsage",
        "Request": "sampler",
        "ResidualGcn": "residual_gcn",
        "SamplerPool": "pool.pool",
        "infer": "inference",
        "to_dgl": "dgl_blocks",
        "to_pyg": "pyg_edges",
    },
)
