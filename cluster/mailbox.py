"""Reports and results, on their way from the ranks to the driver."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import ray
from ray import cloudpickle

from workers.ray_nodes import placed_on, this_node

_ANSWER_SECONDS = 300


class _Box:
    """It holds only bytes, and so never has to import what the ranks use."""

    def __init__(self) -> None:
        self._reports: list[bytes] = []
        self._results: dict[int, bytes] = {}

    def report(self, message: bytes) -> None:
        self._reports.append(message)

    def take_reports(self) -> list[bytes]:
        reports, self._reports = self._reports, []
        return reports

    def finish(self, rank: int, result: bytes) -> None:
        self._results[rank] = result

    def results(self) -> list[bytes]:
        return [self._results[rank] for rank in sorted(self._results)]


class Mailbox:
    """An actor beside the driver, so that no other node's loss takes it."""

    def __init__(self) -> None:
        self._box: Any = ray.remote(_Box).options(**placed_on(this_node())).remote()

    def report(self, message: Any) -> None:
        self._box.report.remote(cloudpickle.dumps(message))

    def finish(self, rank: int, result: Any) -> None:
        ray.get(self._box.finish.remote(rank, cloudpickle.dumps(result)), timeout=_ANSWER_SECONDS)

    def results(self) -> list[Any]:
        return _opened(self._box.results.remote())

    @contextmanager
    def relaying(self, on_report: Callable[[Any], None]) -> Iterator[None]:
        finished = threading.Event()

        def relay() -> None:
            last = False
            with suppress(ray.exceptions.RayError):  # The launch meets the same fault, and says so.
                while not last:
                    last = finished.wait(1)
                    for message in _opened(self._box.take_reports.remote()):
                        on_report(message)

        thread = threading.Thread(target=relay, daemon=True)
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join(30)


def _opened(reply: ray.ObjectRef) -> list[Any]:
    return list(map(cloudpickle.loads, ray.get(reply, timeout=_ANSWER_SECONDS)))
