"""Checking, before work starts, that every node sees the same inputs and the same output."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import ray

from cluster.embedded import embedded_folder
from cluster.process import last_line
from graphstore import InputError
from graphstore.progress import note
from graphstore.storage.location import Location, Place
from graphstore.storage.metadata import METADATA, digest
from workers.ray_nodes import placed_on, working_nodes

_ANSWER_SECONDS = 30
_SET_UP_SECONDS = 1200
_GLIMPSE_BYTES = 1 << 16
_MOST_NAMED = 3


def check_reach(
    *, read: Sequence[Place] = (), write: Sequence[Place] = (), modules: Sequence[str] = ()
) -> None:
    """Raise unless each node reads what this one does, writes where it does, and has `modules`.

    `read` are stores, folders or files. `write` are folders, which need not exist yet.
    """
    if not ray.is_initialized():
        raise InputError("check_reach needs Ray: call it inside `with cluster.connect():`")
    if embedded_folder() or not (read or write or modules):
        return
    expected = {location: _glimpse(location) for location in map(Location.of, read)}
    with ExitStack() as stack:
        marks = {
            place: _leave_mark(place, _nearest_folder(place), stack)
            for place in map(Location.of, write)
        }
        probe: Any = ray.remote(_probe)
        nodes = working_nodes()
        await_start([probe.options(**placed_on(node.id)).remote({}, {}, ()) for node in nodes])
        replies = {
            probe.options(**placed_on(node.id)).remote(expected, marks, modules): node.address
            for node in nodes
        }
        ray.wait(list(replies), num_returns=len(replies), timeout=_ANSWER_SECONDS)
        nodes_with = defaultdict(list)
        for reply, address in replies.items():
            for problem in _problems(reply):
                nodes_with[problem].append(address)
    if nodes_with:
        lines = (f"on {_named(where)}: {problem}" for problem, where in nodes_with.items())
        raise InputError("\n".join(lines))


def await_start(replies: list[ray.ObjectRef]) -> None:
    """A job's first task on a node waits there for its runtime environment to be installed."""
    if replies and ray.wait(replies, num_returns=len(replies), timeout=_ANSWER_SECONDS)[1]:
        note("Waiting for the nodes to set the job up")
        if late := ray.wait(replies, num_returns=len(replies), timeout=_SET_UP_SECONDS)[1]:
            raise InputError(f"{len(late)} node(s) did not set the job up in {_SET_UP_SECONDS} s")


def _problems(reply: ray.ObjectRef) -> list[str]:
    try:
        return ray.get(reply, timeout=0)
    except ray.exceptions.GetTimeoutError:
        ray.cancel(reply, force=True)
        return [f"no answer in {_ANSWER_SECONDS} s; is its way to the storage blocked?"]
    except ray.exceptions.RayError as error:
        return [f"pzsl does not start: {last_line(error)}"]


def _probe(
    expected: dict[Location, str], marks: dict[Location, Location], modules: Sequence[str]
) -> list[str]:
    problems = [f"{name} is not installed" for name in modules if not find_spec(name)]
    for location, glimpse in expected.items():
        try:
            if _glimpse(location) != glimpse:
                problems.append(f"{location}: differs from what the driver's node has there")
        except InputError as error:
            problems.append(str(error))
    for place, mark in marks.items():
        try:
            if mark.call("exists"):
                # Not by looking for `place`: NFS would remember for a minute that it is not there.
                with ExitStack() as stack:
                    _leave_mark(place, Location(mark.url.rpartition("/")[0]), stack)
            else:
                problems.append(f"{place}: is not on storage shared with the driver's node")
        except InputError as error:
            problems.append(str(error))
    return problems


def _glimpse(location: Location) -> str:
    """A store is known by its metadata, and a folder by its JSON files and its names."""
    if not (path := location.local):
        return digest((location / METADATA).read().hex())
    try:
        if path.is_dir():
            names = sorted(each.name for each in path.iterdir() if each.name[0] != ".")
            manifests = (name for name in names if name.endswith(".json"))
            return digest([names, *(_glimpse(location / name) for name in manifests)])
        with path.open("rb") as stream:
            return digest([path.stat().st_size, stream.read(_GLIMPSE_BYTES).hex()])
    except OSError as error:
        raise InputError(f"{location}: {error.strerror}") from None


def _nearest_folder(place: Location) -> Location:
    path = place.local
    return Location.of(next(filter(Path.is_dir, [path, *path.parents]))) if path else place


def _leave_mark(place: Location, folder: Location, stack: ExitStack) -> Location:
    """A file in `folder` until the stack closes, which shows that `place` can be written."""
    mark = folder / f".reach-{uuid.uuid4().hex}"
    try:
        mark.call("pipe_file", b"")
    except InputError as error:
        cause = getattr(error.__cause__, "strerror", None) or str(error).replace(f"{mark}: ", "")
        raise InputError(f"{place}: cannot be written: {cause}") from None

    @stack.callback
    def remove() -> None:
        with suppress(InputError):
            mark.call("rm_file")

    return mark


def _named(nodes: list[str]) -> str:
    more = f" and {len(nodes) - _MOST_NAMED} more" if len(nodes) > _MOST_NAMED else ""
    return f"node{'s' * (len(nodes) > 1)} {', '.join(nodes[:_MOST_NAMED])}{more}"
