"""Samples grown a hop at a time, where the edges must be fetched between hops."""

import threading
from collections.abc import Callable, Sequence

import numpy as np

from graphstore.ids import node_ids
from graphstore.sampling.batches import Batches, refuse_seeds
from graphstore.sampling.expand import extend
from graphstore.sampling.kernel import BadSeedsError
from graphstore.sampling.packed import make_blocks, set_column
from graphstore.sampling.plan import Plan
from graphstore.sampling.relabel import begin, new_slots, relabel
from graphstore.sampling.sample import Block, Sample

# Up to here each thread keeps 4 bytes a node for relabelling; beyond, scratch follows the sample.
DENSE_NODES = 1 << 24

# One hop for every node of the batches: offsets, global sources, then each of the plan's columns.
Draw = Callable[[Batches, Plan, int], Sequence[np.ndarray]]


class Stepwise(threading.local):
    def __init__(self, num_nodes: int) -> None:
        self._num_nodes = num_nodes
        self.slots = new_slots(num_nodes if num_nodes <= DENSE_NODES else 0)
        # Having freed a block this large, glibc keeps such memory and does not fault it in anew
        # for every sample, which would take a third of the time.
        np.empty(31 << 20, np.uint8)

    def sample(self, draw: Draw, batches: Batches, plan: Plan) -> list[Sample]:
        given = batches
        node_ids(given.nodes, self._num_nodes)
        all_nodes: list[np.ndarray] = []
        blocks: list[list[Block]] = [[] for _ in range(len(batches.table))]
        try:
            if not len(plan.rules):
                nothing = np.zeros(len(batches.nodes) + 1, np.int32)
                all_nodes, _ = extend(*batches, nothing, nothing, self._num_nodes, self.slots)
            for hop in range(len(plan.rules)):
                batches = Batches.join(all_nodes, given.table[:, 1]) if hop else given
                offsets, sources, *columns = draw(batches, plan, hop)
                all_nodes, arrays = extend(*batches, offsets, sources, self._num_nodes, self.slots)
                made = make_blocks(arrays, list(map(len, all_nodes)))
                for name, column in zip(plan.columns, columns, strict=True):
                    set_column(made, name, [column])
                for own, block in zip(blocks, made, strict=True):
                    own.insert(0, block)
        except BadSeedsError:
            refuse_seeds(given, self._num_nodes)
        return list(map(Sample, all_nodes, map(tuple, blocks)))

    def distinct(self, lists: list[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
        """The nodes of several samples, each once, and where each sample's are among them."""
        if len(lists) == 1:
            return lists[0], [np.arange(len(lists[0]))]
        places, none = np.concatenate(lists), lists[0][:0]
        begin(none, self._num_nodes, self.slots)
        nodes = relabel(none, places, self.slots)
        return nodes, np.split(places, np.cumsum([len(own) for own in lists[:-1]]))
