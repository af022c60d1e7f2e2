"""`map` over a cluster: in order, with bounded memory, and unharmed by a lost worker or node."""

import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self, TypeVar, Unpack

import ray
from ray import cloudpickle

from cluster.resources import Needs, allot
from graphstore import InputError
from graphstore.progress import note

T = TypeVar("T")
R = TypeVar("R")

_AHEAD = 3
_MOST_TRIES = 4
_START_SECONDS = 600


class _Worker:
    """Keeps the function from one item to the next, and so whatever model it has loaded."""

    _key: str | None = None

    def ready(self) -> None:
        pass

    def call(self, key: str, pickled: list[ray.ObjectRef], item: Any) -> Any:
        if key != self._key:
            self._key, self._function = key, cloudpickle.loads(ray.get(pickled[0]))
        return self._function(item)


@dataclass
class _Task:
    item: Any
    tries: int = 0
    began: float = 0
    # What is to be yielded, once there is something.
    result: tuple[Any] | None = None


class Spread:
    """`spread(function, items)` yields what `map` would, computed by Ray actors.

    By default there are as many as the cluster has room for. An item whose actor dies is given to
    another, so `function` must be safe to repeat. `timeout` is the seconds that one may take.
    """

    def __init__(
        self, workers: int | None = None, *, timeout: float = 6 * 3600, **needs: Unpack[Needs]
    ) -> None:
        allotment = allot(workers, **needs)
        self.workers, self._timeout = allotment.workers, timeout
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
        shipped = uuid.uuid4().hex, [ray.put(cloudpickle.dumps(function))]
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
                    running[actor.call.remote(*shipped, task.item)] = actor, task
                self._start(min(len(waiting), self.workers - len(running)))
                if reply := self._next_reply(running, block=in_order[0].result is None):
                    if reply in self._starting:
                        self._welcome(reply)
                    elif not self._collect(reply, *(ran := running.pop(reply))):
                        waiting.appendleft(ran[1])
                elif in_order[0].result:
                    yield in_order.popleft().result[0]  # type: ignore[index]
        finally:
            _kill([actor for actor, _ in running.values()])

    def _start(self, wanted: int) -> None:
        while len(self._starting) < wanted:
            actor = self._actor.remote()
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
            if self._failed_starts >= _MOST_TRIES * self.workers:
                cause = str(error).strip().splitlines()[-1]
                raise InputError(f"workers keep failing to start: {cause}") from None
        else:
            self._failed_starts = 0
            self._idle.append(actor)

    def _collect(self, reply: ray.ObjectRef, actor: Any, task: _Task) -> bool:
        """False if the task must be run again."""
        try:
            task.result = (ray.get(reply),)
        except ray.exceptions.RayTaskError as error:
            self._idle.append(actor)
            raise error.cause if isinstance(error.cause, InputError | OSError) else error from None
        except ray.exceptions.RayError:
            _kill([actor])
            task.tries += 1
            if task.tries == _MOST_TRIES:
                raise InputError("workers keep dying; are they out of memory?") from None
            note("A worker was lost; another takes over its work")
            return False
        self._idle.append(actor)
        return True


def _kill(actors: list[Any]) -> None:
    for actor in actors if ray.is_initialized() else ():
        ray.kill(actor)
