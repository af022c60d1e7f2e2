"""Which labels imply which, and which cannot be on together."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Self

import numpy as np
from scipy import sparse

from graphstore import InputError

MOST_LABELS, MOST_ANCESTORS = 10_000, 100

Parents = Mapping[str, Sequence[str]]
Pairs = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class HexGraph:
    """Both arrays are (labels, labels), and hold all that follows from the edges."""

    labels: list[str]
    # Whether the row's label is the column's, or lies under it.
    implies: np.ndarray
    excludes: np.ndarray

    @classmethod
    def of(cls, labels: Sequence[str], parents: Parents, exclusions: Pairs = ()) -> Self:
        """`parents` may lead through names that are not among the `labels`."""
        implies = _implications(labels, parents)
        excludes = _through(implies, _matrix(labels, exclusions))
        if len(dead := np.flatnonzero(excludes.diagonal())):
            # The highest of them is the cause.
            label = dead[implies[dead].sum(axis=1).argmin()]
            stated = _matrix(labels, exclusions) & np.outer(implies[label], implies[label])
            first, second = (labels[each] for each in np.argwhere(stated)[0])
            raise InputError(
                f"{labels[label]} can never be on: it implies both {first} and {second}, "
                "which exclude each other"
            )
        return cls(list(labels), implies, excludes)

    @classmethod
    def exclusive_but_for(cls, labels: Sequence[str], parents: Parents, together: Pairs) -> Self:
        """Two labels exclude each other unless one label, or one of the pairs, implies both.

        Where a pair shows two siblings, all that is under one may go with all under the other,
        which keeps the junction tree narrow. The labels with no parent are siblings too.
        """
        free = cls.of(labels, parents)
        implies, above, same = (
            free.implies,
            free.parents.astype(bool),
            np.eye(len(labels), dtype=bool),
        )
        is_root = above.sum(axis=1) == 0
        siblings = ((above @ above.T).toarray() | np.outer(is_root, is_root)) & ~same
        by_label, by_pair = (
            _through(implies.T, each) for each in (same, _matrix(labels, together))
        )
        apart = ~(by_label | by_pair) & (siblings | ~_through(implies, siblings & by_pair))
        return cls(free.labels, implies, _through(implies, apart))

    def among(self, chosen: np.ndarray) -> Self:
        cells = np.ix_(chosen, chosen)
        return type(self)(
            [self.labels[i] for i in chosen], self.implies[cells], self.excludes[cells]
        )

    @property
    def under(self) -> sparse.csr_array:
        """`implies`, but for each label and itself."""
        return sparse.csr_array(
            self.implies & ~np.eye(len(self.labels), dtype=bool), dtype=np.int32
        )

    @property
    def parents(self) -> sparse.csr_array:
        """`under`, but for what follows from the rest."""
        under = self.under
        return (under > under @ under).astype(np.int32)

    def most_specific(self, is_on: np.ndarray) -> np.ndarray:
        """In each row, the labels that are on and have none that is on under them."""
        return is_on & (is_on @ self.under == 0)


def _ancestors_of(parents: Parents, labels: Iterable[str]) -> dict[str, set[str]]:
    """For each name, those of `labels` that it is or lies under."""
    found = {label: {label} for label in labels}
    try:
        for name in TopologicalSorter(parents).static_order():
            found.setdefault(name, set()).update(*(found[each] for each in parents.get(name, ())))
            if len(found[name]) > MOST_ANCESTORS + 1:
                raise InputError(f"{name} has over the limit of {MOST_ANCESTORS} ancestors")
    except CycleError as error:
        cycle = error.args[1][::-1]
        shown = cycle if len(cycle) < 12 else [*cycle[:10], "...", cycle[-1]]
        raise InputError(f"the hierarchy has a cycle: {' under '.join(shown)}") from None
    return found


def _implications(labels: Sequence[str], parents: Parents) -> np.ndarray:
    if len(labels) > MOST_LABELS:
        raise InputError(f"{len(labels):,} labels are over the limit of {MOST_LABELS:,}")
    if len(set(labels)) < len(labels):
        raise InputError(f"the label {Counter(labels).most_common(1)[0][0]} is repeated")
    ancestors, place = _ancestors_of(parents, labels), {name: i for i, name in enumerate(labels)}
    implies = np.zeros((len(labels),) * 2, bool)
    for row, label in zip(implies, labels, strict=True):
        row[[place[name] for name in ancestors[label]]] = True
    return implies


def _matrix(labels: Sequence[str], pairs: Pairs) -> np.ndarray:
    place, matrix = {name: i for i, name in enumerate(labels)}, np.zeros((len(labels),) * 2, bool)
    for first, second in pairs:
        if first in place and second in place:
            matrix[place[first], place[second]] = True
    return matrix | matrix.T


def _through(links: np.ndarray, related: np.ndarray) -> np.ndarray:
    """Whether each two labels link to two that are `related`, which is symmetric."""
    linked = sparse.csr_array(links)
    return linked @ (linked @ related).T
