"""Small things that a process needs in order to live beside Ray."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")


@contextmanager
def environment(settings: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    """For a setting that a library read from the environment when it was imported."""
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextmanager
def handling(number: signal.Signals, handler: Any) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


def within(seconds: float, function: Callable[[], T]) -> T:
    """Raise TimeoutError if the call takes longer. It is then left to die with the process."""
    outcome = Future[T]()

    def call() -> None:
        try:
            outcome.set_result(function())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return outcome.result(seconds)


def hide_gpus() -> None:
    """Only of use before this process has touched one."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""


def last_line(error: BaseException) -> str:
    """Ray and torch put the cause after a traceback."""
    return str(error).strip(". \n").rpartition("\n")[2][:300] or type(error).__name__
