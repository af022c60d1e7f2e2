"""`map` over a cluster: in order, with bounded memory, and unharmed by a lost worker or node."""

import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self, TypeVar, Unpack

import ray

from cluster.process import hide_gpus, last_line
from cluster.resources import Needs, allot
from graphstore import InputError
from graphstore.progress import note

T = TypeVar("T")
R = TypeVar("R")

_AHEAD = 3
# So many results are brought to the driver ahead of their turn, however many workers there are.
_FETCHED = 4
_MOST_TRIES = 4
_START_SECONDS = 600


class _Worker:
    """Keeps the function from one item to the next, and so whatever model it has loaded."""

    def __init__(self, has_gpu: bool) -> None:
        self._key: str | None = None
        if not has_gpu:
            hide_gpus()

    def ready(self) -> None:
        pass

    def call(self, key: str, shipped: list[ray.ObjectRef], item: Any) -> tuple[None, Any]:
        """Two replies: that it is done, and the result, which stays here until its turn."""
        if key != self._key:
            self._key, self._function = key, ray.get(shipped[0])
        return None, self._function(item)


@dataclass
class _Task:
    item: Any
    tries: int = 0
    began: float = 0
    result: Any = None
    is_done: bool = False


class Spread:
    """`spread(function, items)` yields what `map` would, computed by Ray actors.

    By default there are as many as the cluster holds, each starting once there is room. An item
    whose actor dies is given to another, so `function` must be safe to repeat. Its arrays are
    read-only there. `timeout` is the seconds that one may take.
    """

    def __init__(
        self, workers: int | None = None, *, timeout: float = 6 * 3600, **needs: Unpack[Needs]
    ) -> None:
        allotment = allot(workers, **needs)
        self.workers, self._timeout, self._has_gpu = allotment.workers, timeout, allotment.gpus > 0
        self._actor: Any = ray.remote(_Worker).options(
            num_cpus=allotment.cpus, num_gpus=allotment.gpus, memory=allotment.memory or None
        )
        self._idle: list[Any] = []
        self._starting: dict[ray.ObjectRef, Any] = {}
        self._failed_starts = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        _kill([*self._idle, *self._starting.values()])
        self._idle, self._starting = [], {}

    def __call__(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        shipped = uuid.uuid4().hex, [ray.put(function)]
        fresh, in_order, waiting = map(_Task, items), deque[_Task](), deque[_Task]()
        running: dict[ray.ObjectRef, tuple[Any, _Task]] = {}
        try:
            while True:
                for task in islice(fresh, _AHEAD * self.workers - len(in_order)):
                    in_order.append(task)
                    waiting.append(task)
                if not in_order:
                    return
                while waiting and self._idle:
                    actor, task = self._idle.pop(), waiting.popleft()
                    task.began = time.monotonic()
                    call = actor.call.options(num_returns=2)
                    reply, task.result = call.remote(*shipped, task.item)
                    running[reply] = actor, task
                self._start(min(len(waiting), self.workers - len(running)))
                reply = self._next_reply(running, block=not in_order[0].is_done)
                if reply in self._starting:
                    self._welcome(reply)
                elif reply:
                    actor, task = running.pop(reply)
                    self._idle.append(actor)
                    task.is_done = bool(self._fetch(reply, task, waiting))
                else:
                    coming = [each.result for each in islice(in_order, _FETCHED) if each.is_done]
                    ray.wait(coming, num_returns=len(coming), timeout=0)
                    for result in self._fetch(in_order[0].result, in_order[0], waiting):
                        in_order.popleft()
                        yield result
        finally:
            _kill([actor for actor, _ in running.values()])

    def _start(self, wanted: int) -> None:
        while len(self._starting) < wanted:
            self._ask_if_ready(self._actor.remote(self._has_gpu))

    def _ask_if_ready(self, actor: Any) -> None:
        self._starting[actor.ready.remote()] = actor

    def _next_reply(self, running: dict[Any, tuple[Any, _Task]], block: bool) -> Any:
        oldest = min((task.began for _, task in running.values()), default=None)
        left = _START_SECONDS if oldest is None else oldest + self._timeout - time.monotonic()
        replies = [*running, *self._starting]
        done = ray.wait(replies, timeout=max(0, left) * block)[0] if replies else []
        if block and not done:
            raise InputError(
                f"no worker could be started in {_START_SECONDS} s; has the cluster shrunk?"
                if oldest is None
                else f"a worker gave no answer in {self._timeout:g} s"
            )
        return done[0] if done else None

    def _welcome(self, reply: ray.ObjectRef) -> None:
        actor = self._starting.pop(reply)
        try:
            ray.get(reply)
        except ray.exceptions.RayError as error:
            self._failed_starts += 1
            if self._failed_starts > (_MOST_TRIES + 1) * self.workers:
                raise InputError(f"workers keep failing to start: {last_line(error)}") from None
        else:
            self._failed_starts = 0
            self._idle.append(actor)

    def _fetch(self, reply: ray.ObjectRef, task: _Task, waiting: deque[_Task]) -> list[Any]:
        """The reply in a list; or nothing, if it was lost and the task is waiting again."""
        try:
            return [ray.get(reply, timeout=_START_SECONDS)]
        except ray.exceptions.RayTaskError as error:
            raise error.cause if isinstance(error.cause, InputError | OSError) else error from None
        except ray.exceptions.RayError:
            task.is_done, task.tries = False, task.tries + 1
        if task.tries == _MOST_TRIES:
            raise InputError("workers keep dying; are they out of memory?")
        note("A worker was lost; another takes over its work")
        waiting.appendleft(task)
        while self._idle:  # Others may have gone with the same node, and must show otherwise.
            self._ask_if_ready(self._idle.pop())
        return []


def _kill(actors: list[Any]) -> None:
    for actor in actors if ray.is_initialized() else ():
        ray.kill(actor)
