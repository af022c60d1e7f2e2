"""A junction tree over a HEX graph, whose cliques list only their legal states.

A set of labels is an integer, with a bit for each.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np

from graphstore import InputError
from pzsl.hex.graph import HexGraph

MOST_STATES = 200_000


class JunctionTree(NamedTuple):
    """Flat arrays. A slot holds a label's score or, after those, a message.

    A clique sends a message for each state of the labels that it shares with its parent, the one
    with all of them off first. Children come before their parents.
    """

    # Where each clique's messages start, each message's states, and each state's terms.
    messages: np.ndarray
    states: np.ndarray
    terms: np.ndarray
    # For each term, the slot that it adds to its state's score.
    slots: np.ndarray


@dataclass
class _Clique:
    labels: int
    parent: "_Clique | None"
    states: list[int] = field(default_factory=list)
    merged_into: "_Clique | None" = None
    # For each label, the children that share it: all that they share, and their messages' slots.
    listeners: dict[int, list[tuple[int, dict[int, int]]]] = field(default_factory=dict)


def junction_tree(graph: HexGraph) -> JunctionTree:
    messages, states, terms, slots = (list[int]() for _ in range(4))
    for clique in reversed(_with_states(graph, _cliques(_essential_edges(graph)))):
        shared, groups = (
            clique.labels & clique.parent.labels if clique.parent else 0,
            defaultdict(list),
        )
        for state in clique.states:
            groups[state & shared].append(state)
        messages.append(len(groups))
        if clique.parent:
            slot_of = {key: len(graph.labels) + len(states) + i for i, key in enumerate(groups)}
            for label in _members(shared):
                clique.parent.listeners.setdefault(label, []).append((shared, slot_of))
        for group in groups.values():
            states.append(len(group))
            for state in group:
                # Messages are relative to the all-off one, so a child that is all off adds nothing.
                heard = (each for on in _members(state) for each in clique.listeners.get(on, ()))
                own = {*_members(state & ~shared), *(slot[state & key] for key, slot in heard)}
                terms.append(len(own))
                slots += sorted(own)
    *outer, inner = (np.array([0, *accumulate(counts)]) for counts in (messages, states, terms))
    # Unsigned, which spares the innermost loop Numba's check for negative indices.
    return JunctionTree(outer[0], outer[1], inner.astype(np.uint32), np.array(slots, np.uint32))


def _essential_edges(graph: HexGraph) -> list[int]:
    """Each label's neighbours, without the edges that follow from the others."""
    parents = graph.parents.astype(bool)
    inherited = parents @ graph.excludes
    edges = (graph.excludes & ~inherited & ~inherited.T) | (parents + parents.T).toarray()
    return _as_sets(edges)


def _cliques(neighbours: list[int]) -> list[_Clique]:
    """The maximal ones of a triangulation by least degree, parents first."""
    order, left = list[int](), (1 << len(neighbours)) - 1
    queue = sorted((each.bit_count(), label) for label, each in enumerate(neighbours))
    while left:
        degree, label = heapq.heappop(queue)
        if not left >> label & 1 or degree != neighbours[label].bit_count():
            continue
        order.append(label)
        around = neighbours[label]
        # Those with just the same neighbours go with it, or a wide clique would take a long time.
        twins = [
            each for each in _members(around) if neighbours[each] | 1 << each == around | 1 << label
        ]
        gone = sum(1 << each for each in [label, *twins])
        for twin in twins:
            order.append(twin)
            neighbours[twin] = around = around & ~(1 << twin)
        left &= ~gone
        for other in _members(around):
            neighbours[other] = (neighbours[other] | around) & ~(gone | 1 << other)
            heapq.heappush(queue, (neighbours[other].bit_count(), other))

    turn, home, cliques = np.argsort(order).tolist(), dict[int, _Clique](), []
    for place in reversed(range(len(order))):
        label = order[place]
        around, last = neighbours[label], order[min(place + 1, len(order) - 1)]
        if around >> last & 1:
            parent: _Clique | None = home[last]
        else:
            parent = home[min(_members(around), key=turn.__getitem__)] if around else None
        if parent and parent.labels == around:
            parent.labels |= 1 << label
            home[label] = parent
        else:
            home[label] = _Clique(around | 1 << label, parent)
            cliques.append(home[label])
    return cliques


def _with_states(graph: HexGraph, cliques: list[_Clique]) -> list[_Clique]:
    """A clique joins its parent where the two have no more states together than apart."""
    implied = _as_sets(graph.implies)
    overlapping = _as_sets(~(graph.excludes | graph.implies | graph.implies.T))

    def listed(labels: int, most: int) -> list[int]:
        return list(islice(_legal_states(labels, implied, overlapping), most + 1))

    kept, total = [], 0
    for clique in cliques:
        clique.states = listed(clique.labels, MOST_STATES - total)
        total += len(clique.states)
        if total > MOST_STATES:
            names = ", ".join(
                graph.labels[each] for each in _members(clique.states[-1] or clique.labels)
            )
            raise InputError(
                f"the graph is too wide for exact inference, with over {MOST_STATES:,} states; "
                f"give a --hierarchy that excludes more among {names[:200]}, or use --loss logistic"
            )
        parent = clique.parent = clique.parent and (clique.parent.merged_into or clique.parent)
        if parent and 2 * (clique.labels & parent.labels).bit_count() > parent.labels.bit_count():
            apart, both = len(clique.states) + len(parent.states), clique.labels | parent.labels
            if len(states := listed(both, apart)) <= apart:
                parent.labels, parent.states, clique.merged_into = both, states, parent
                total += len(states) - apart
                continue
        kept.append(clique)
    return kept


def _legal_states(labels: int, implied: list[int], overlapping: list[int]) -> Iterator[int]:
    """The empty one first. Each is what some labels that overlap one another imply."""
    yield 0
    stack = [(0, labels)]
    while stack:
        state, candidates = stack.pop()
        if candidates:
            label = candidates.bit_length() - 1
            rest, larger = candidates ^ 1 << label, state | implied[label] & labels
            yield larger
            stack += (state, rest), (larger, rest & overlapping[label])


def _as_sets(rows: np.ndarray) -> list[int]:
    return [int.from_bytes(row, "little") for row in np.packbits(rows, axis=1, bitorder="little")]


def _members(labels: int) -> Iterator[int]:
    while labels:
        yield (label := labels.bit_length() - 1)
        labels ^= 1 << label
