"""DGL, GraphBolt and pyg-lib, each in every form that might be its fastest.

    python in_process.py dgl|pyg ARRAYS_FOLDER uniform|weighted|typed

A sampler here takes a batch of seeds, draws and relabels every hop, and returns its edge count.
"""

import sys
from functools import partial

import numpy as np
import torch
from serving import load, random_batches, rate_of_threads, reply_channel, serve


class Arrays:
    def __init__(self, folder, kind, dtype):
        indptr, indices, types, weights = load(folder, "indptr", "indices", "types", "weights")
        self.num_nodes, self.dtype = len(indptr) - 1, dtype
        self.indptr, self.indices = (torch.from_numpy(a).to(dtype) for a in (indptr, indices))
        self.weights = torch.from_numpy(weights) if kind == "weighted" else None
        self.types = torch.from_numpy(types) if kind == "typed" else None
        self.type_names = [("n", f"t{t}", "n") for t in range(int(types.max()) + 1)]

    def by_type(self):
        """A CSC pair for each edge type."""
        for number, name in enumerate(self.type_names):
            kept = (self.types == number).numpy()
            before = np.concatenate([[0], np.cumsum(kept)])[self.indptr.numpy()]
            yield name, (torch.from_numpy(before).to(self.dtype), self.indices[kept])


def dgl_samplers(arrays):
    import dgl

    typed, prob = arrays.types is not None, None if arrays.weights is None else "w"
    pairs = arrays.by_type() if typed else [(("n", "e", "n"), (arrays.indptr, arrays.indices))]
    in_order = torch.empty(0, dtype=arrays.dtype)
    graph = dgl.heterograph(
        {name: ("csc", (*pair, in_order)) for name, pair in pairs}, {"n": arrays.num_nodes}
    )
    if prob:
        graph.edata[prob] = arrays.weights

    def separate(fanouts):
        sampler = dgl.dataloading.NeighborSampler(fanouts[::-1], prob=prob, fused=False)
        return lambda seeds: sum(b.num_edges() for b in sampler.sample(graph, seeds)[2])

    def fused(fanouts):
        """What NeighborSampler calls, though only when it has several threads."""
        mapping = {}

        def sample(seeds):
            edges = 0
            for fanout in fanouts:
                block = graph.sample_neighbors_fused(seeds, fanout, prob=prob, mapping=mapping)
                seeds, edges = block.srcdata[dgl.NID], edges + block.num_edges()
            return edges

        return sample

    return {"DGL separate": separate, "DGL fused": fused}


def graphbolt_samplers(arrays):
    """The two operators that GraphBolt's datapipes call, without the datapipes' own cost."""
    from dgl import graphbolt

    typed, prob = arrays.types is not None, None if arrays.weights is None else "w"
    settings = {"edge_attributes": {"w": arrays.weights}} if prob else {}
    if typed:
        settings = {
            "node_type_offset": torch.tensor([0, arrays.num_nodes]),
            "type_per_edge": arrays.types,
            "node_type_to_id": {"n": 0},
            "edge_type_to_id": {":".join(name): i for i, name in enumerate(arrays.type_names)},
        }
    graph = graphbolt.fused_csc_sampling_graph(arrays.indptr, arrays.indices, **settings)
    draw, none = graph._c_csc_graph.sample_neighbors, torch.empty(0, dtype=arrays.dtype)

    def sample(fanouts, seeds):
        edges = 0
        for fanout in fanouts:
            each = [fanout] * (len(arrays.type_names) if typed else 1)
            sources = draw(seeds, each, False, False, False, prob).indices
            seeds, sources, _ = torch.ops.graphbolt.unique_and_compact(sources, none, seeds)
            edges += len(sources)
        return edges

    return {"GraphBolt": lambda fanouts: partial(sample, fanouts)}


def pyg_samplers(arrays):
    from pyg_lib import sampler

    settings = {"csc": True, "return_edge_id": False}

    def plain(fanouts, seeds):
        graph = arrays.indptr, arrays.indices
        drawn = sampler.neighbor_sample(
            *graph, seeds, fanouts, edge_weight=arrays.weights, **settings
        )
        return len(drawn[0])

    def typed(fanouts, seeds):
        each = dict.fromkeys(indptrs, fanouts)
        drawn = sampler.hetero_neighbor_sample(indptrs, indices, {"n": seeds}, each, **settings)
        return sum(map(len, drawn[0].values()))

    pairs = {} if arrays.types is None else dict(arrays.by_type())
    indptrs, indices = ({name: pair[i] for name, pair in pairs.items()} for i in (0, 1))
    return {"pyg-lib": lambda fanouts: partial(typed if pairs else plain, fanouts)}


def set_threads(count):
    torch.set_num_threads(count)
    if "dgl" in sys.modules:
        sys.modules["dgl"].utils.set_num_threads(count)


def main(library, folder, kind):
    channel, forms = reply_channel(), {}
    for dtype in torch.int32, torch.int64:
        arrays = Arrays(folder, kind, dtype)
        for maker in [dgl_samplers, graphbolt_samplers] if library == "dgl" else [pyg_samplers]:
            for name, make in maker(arrays).items():
                try:
                    make([2, 2])(torch.arange(9, dtype=dtype))
                    forms[f"{name} {dtype}"] = make, dtype
                except RuntimeError as error:
                    if dtype == torch.int64:
                        raise
                    print(f"{name} refuses {dtype}: {str(error)[:80]}", file=sys.stderr)

    def answer(form, size, fanouts, seed, seconds, threads, callers):
        """The threads are either the library's own, or `callers` that each use one."""
        make, dtype = forms[form]
        batches = torch.from_numpy(random_batches(arrays.num_nodes, size, seed)).to(dtype).unbind()

        def make_sampler():
            set_threads(threads // callers)  # OpenMP keeps a count for each calling thread.
            return make(fanouts)

        return rate_of_threads(make_sampler, batches, seconds, callers)

    serve(channel, list(forms), answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
