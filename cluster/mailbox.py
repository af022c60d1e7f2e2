"""Reports and results, on their way from the ranks to the driver."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import ray

from workers.ray_nodes import placed_on, this_node

ANSWER_SECONDS = 300


class _Mailbox:
    def __init__(self) -> None:
        self._reports: list[Any] = []
        self._results: dict[int, Any] = {}

    def report(self, message: Any) -> None:
        self._reports.append(message)

    def take_reports(self) -> list[Any]:
        reports, self._reports = self._reports, []
        return reports

    def finish(self, rank: int, result: Any) -> None:
        self._results[rank] = result

    def results(self) -> list[Any]:
        return [self._results[rank] for rank in sorted(self._results)]


@contextmanager
def open_mailbox(on_report: Callable[[Any], None]) -> Iterator[Any]:
    """An actor beside the driver, so that no other node's loss takes it."""
    mailbox: Any = ray.remote(_Mailbox).options(**placed_on(this_node())).remote()
    finished = threading.Event()

    def relay() -> None:
        last = False
        with suppress(ray.exceptions.RayError):  # The launch meets the same fault, and says so.
            while not last:
                last = finished.wait(0.5)
                for message in ray.get(mailbox.take_reports.remote(), timeout=ANSWER_SECONDS):
                    on_report(message)

    thread = threading.Thread(target=relay, daemon=True)
    thread.start()
    try:
        yield mailbox
    finally:
        finished.set()
        thread.join(30)
