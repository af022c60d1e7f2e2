"""PZSL's step as a DGL user would write it: DGL's sampler, and PinSage in its message passing.

The visual module, the losses, the batches, the optimizer and the first weights are pzsl's own.
"""

import numpy as np
import torch
from torch.nn import functional

from pzsl.model.losses import entity_softmax, sampled_softmax
from pzsl.training.batches import Batches
from workers.dgl_blocks import import_dgl
from workers.pinsage import NORM_EPSILON

dgl = import_dgl()


def as_dgl(graph):
    whole = graph.sample(np.arange(graph.num_nodes), [-1]).blocks[0]
    arrays = whole.indptr, whole.indices, np.arange(graph.num_edges)
    csc = tuple(torch.from_numpy(array).long() for array in arrays)
    return dgl.graph(("csc", csc), num_nodes=graph.num_nodes).formats("csc")


def pinsage(gcn, blocks, states):
    for layer, block in zip(gcn.layers, blocks, strict=True):
        count, (src, dst) = block.num_dst_nodes(), block.edges()
        lacking = 1 - torch.bincount(dst[src == dst], minlength=count)[:, None]
        block.srcdata["message"] = messages = layer.message(states).relu_()
        block.update_all(dgl.function.copy_u("message", "m"), dgl.function.sum("m", "total"))
        total = block.dstdata["total"] + lacking * messages[:count]
        mean = total / (block.in_degrees()[:, None] + lacking)
        states = layer.combine(torch.cat([mean, states[:count]], 1)).relu_()
        states = functional.normalize(states, eps=NORM_EPSILON)
    return gcn.output(states)


def losses(network, inputs, graph, steps):
    config, dataset, theirs = inputs.run.config, inputs.dataset, as_dgl(graph)
    batches, sampler = (
        Batches(dataset, config),
        dgl.dataloading.NeighborSampler(config.fanouts[::-1]),
    )
    # Scaled once, and ready to be indexed by node.
    vectors = torch.zeros(graph.num_nodes, len(network.standardize.mean))
    vectors[inputs.nodes] = network.standardize(inputs.vectors(inputs.nodes))

    def embed(gcn, labels):
        nodes, _, blocks = sampler.sample_blocks(theirs, torch.from_numpy(labels))
        return pinsage(gcn, blocks, vectors.index_select(0, nodes))

    for batch in map(batches.__getitem__, steps):
        pairs, regions = network.visual(inputs.pairs(batch.rows))
        predicates = embed(network.predicate_gcn.gcn, inputs.predicates.nodes[batch.predicates])
        entities = embed(network.entity_gcn.gcn, inputs.entities.nodes)
        targets = torch.from_numpy(batch.predicates.searchsorted(dataset.predicate[batch.rows]))
        negatives = torch.from_numpy(batches.negatives_for(batch.rows, batch))
        classes = torch.from_numpy(dataset.entity[batch.rows].ravel())
        loss = sampled_softmax(pairs @ predicates.T, targets, negatives)
        yield (loss + entity_softmax(regions.flatten(0, 1) @ entities.T, classes) / 2) / len(pairs)
