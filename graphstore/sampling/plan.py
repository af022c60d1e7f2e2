"""The arguments of a sample, checked once and put in the form that the kernels read."""

import json
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from numbers import Integral
from typing import Any, Literal, TypedDict

import numpy as np

from graphstore.errors import InputError

MAX_HOPS = 64
# A hop holds fewer nodes and edges than this, so that positions fit in 32 bits.
MAX_ITEMS = (1 << 31) - 256
TOO_MANY_EDGES = "a hop would hold over 2**31 edges; lower its fan-out"
EDGE_COLUMNS = ("types", "weights")

# A hop's rule is a row: its fan-out, the flags below, how many types it wants, and the first type
# after those. Then comes a pair for each type up to that: its fan-out, and the next type wanted.
FANOUT, FLAGS, TYPES_WANTED, TYPES_END, TYPE_PAIRS = range(5)
REPLACE, WEIGHTED, FILTERED, PER_TYPE, WITH_TYPES, WITH_WEIGHTS = (1 << bit for bit in range(6))
ALL = 1 << 62

_LISTS = (list, Set, np.ndarray)

Fanout = int | Mapping[str, int]


class _ByType(tuple):
    """The items of a dict of fan-outs."""


class Options(TypedDict, total=False):
    """How edges are drawn, and what comes with them."""

    replace: bool
    weighted: bool
    edge_types: Sequence[str] | None
    include: Sequence[Literal["types", "weights", "degrees"]]
    features: Sequence[str]


@dataclass(frozen=True, eq=False)
class Plan:
    rules: np.ndarray
    # Whether any rule has a flag, and None for no: Numba leaves out what lies behind a None.
    has_options: bool | None
    # The edge columns that drawing reads, and those that come with the sample.
    reads: tuple[str, ...]
    columns: tuple[str, ...]
    degrees: bool
    features: tuple[str, ...]
    # From this, `Planner.parse` makes a plan elsewhere that draws the same edges.
    text: str


class Planner:
    """Makes plans for one graph. Equal arguments give the same plan object, quickly."""

    def __init__(self, path: str, edge_types: Sequence[str], weighted: bool) -> None:
        self._path = path
        self._type_ids = {name: number for number, name in enumerate(edge_types)}
        self._has = {"types": bool(edge_types), "weights": weighted}
        self._make = lru_cache(256, typed=True)(self._make_plan)
        self.parse = lru_cache(256)(lambda text: self.plan(*json.loads(text)))

    def plan(self, fanouts: Sequence[Fanout], options: Options) -> Plan:
        if type(fanouts) is not list:
            fanouts = listed_fanouts(fanouts)
        try:
            return self._make(*fanouts, **options)
        except TypeError:  # Lists and dicts are no keys.
            hops = [_ByType(f.items()) if isinstance(f, Mapping) else _count(f) for f in fanouts]
        settings = {k: tuple(v) if isinstance(v, _LISTS) else v for k, v in options.items()}
        return self._make(*hops, **settings)

    def _make_plan(
        self,
        *fanouts: Any,
        replace: bool = False,
        weighted: bool = False,
        edge_types: Sequence[str] | None = None,
        include: Sequence[str] = (),
        features: Sequence[str] = (),
    ) -> Plan:
        if len(fanouts) > MAX_HOPS:
            raise InputError(f"a sample may have {MAX_HOPS} hops, not {len(fanouts)}")
        hops = [_by_name(f) if isinstance(f, _ByType) else _count(f) for f in fanouts]
        kept = None if edge_types is None else _names("edge_types", edge_types)
        included = _names("include", include or ())
        if unknown := set(included) - {*EDGE_COLUMNS, "degrees"}:
            raise InputError(f"include takes types, weights and degrees, not {min(unknown)!r}")
        columns = tuple(name for name in EDGE_COLUMNS if name in included)
        typed = kept is not None or any(isinstance(hop, dict) for hop in hops)
        used = {"types": typed, "weights": weighted}
        reads = tuple(name for name in EDGE_COLUMNS if used[name] or name in columns)
        for name in reads:
            if not self._has[name]:
                raise InputError(f"{self._path}: its edges have no {name}")
        flags = REPLACE * bool(replace) + WEIGHTED * bool(weighted)
        flags += WITH_TYPES * ("types" in columns) + WITH_WEIGHTS * ("weights" in columns)
        rows = [self._rule(hop, kept, flags) for hop in hops]
        rules = np.zeros((len(rows), max(map(len, rows), default=TYPE_PAIRS)), np.int64)
        for rule, row in zip(rules, rows, strict=True):
            rule[: len(row)] = row
        drawing = {"replace": bool(replace), "weighted": bool(weighted), "edge_types": kept}
        return Plan(
            rules,
            bool(rules[:, FLAGS].any()) or None,
            ("indices", *reads),
            columns,
            "degrees" in included,
            _names("features", features or ()),
            json.dumps([hops, drawing | {"include": columns}]),
        )

    def _rule(self, fanout: int | dict[str, int], kept: Sequence[str] | None, flags: int) -> list:
        allowed = None if kept is None else set(map(self._type_id, kept))
        if isinstance(fanout, dict):
            quotas = {self._type_id(name): count for name, count in fanout.items()}
            fanout, flags = -1, flags | PER_TYPE
        else:
            quotas = dict.fromkeys(allowed or (), fanout)
            flags |= FILTERED * (allowed is not None)
        quotas = {t: n for t, n in quotas.items() if n and (allowed is None or t in allowed)}
        wanted = sorted(quotas)
        end = wanted[-1] + 1 if wanted else 0
        following = [*wanted, ALL]
        pairs = (
            (_limit(quotas.get(kind, 0)), following[bisect_right(wanted, kind)])
            for kind in range(end + 1)
        )
        return [_limit(fanout), flags, len(wanted), end, *chain.from_iterable(pairs)]

    def _type_id(self, name: str) -> int:
        if name not in self._type_ids:
            known = ", ".join(list(self._type_ids)[:10]) + ", ..." * (len(self._type_ids) > 10)
            raise InputError(f"{self._path}: has no edge type {name!r}, only {known}")
        return self._type_ids[name]


def listed_fanouts(fanouts: Any) -> list[Fanout]:
    if isinstance(fanouts, Mapping) or not isinstance(fanouts, Iterable):
        raise InputError("fanouts must be a list, with one fan-out for each hop")
    return fanouts.tolist() if hasattr(fanouts, "tolist") else list(fanouts)


def _count(fanout: Any) -> int:
    if not isinstance(fanout, Integral) or int(fanout) < -1:
        raise InputError(f"a fan-out is a count, or -1 for all neighbours, not {fanout!r}")
    return int(fanout)


def _by_name(pairs: tuple) -> dict[str, int]:
    return {str(name): _count(count) for name, count in pairs}


def _limit(fanout: int) -> int:
    return ALL if fanout < 0 else min(fanout, MAX_ITEMS)


def _names(option: str, names: Sequence[str]) -> tuple[str, ...]:
    # An iterator would be used up by the first sample.
    if not isinstance(names, tuple):
        raise InputError(f"{option} takes a list of names, not {names!r}")
    return tuple(dict.fromkeys(map(str, names)))
