"""One process's connections to a pool's actors."""

import os
import socket
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import ray

from graphstore import InputError
from workers.pool.actor import Address
from workers.pool.channel import Channel, Message
from workers.sampler import SamplerLostError

_CONNECT_SECONDS = 10
_PAUSE_SECONDS = 0.1
# A question that kills its actor, as by running it out of memory, is not asked for ever.
_MOST_RESTARTS = 3

_forked = threading.Event()
os.register_at_fork(after_in_child=lambda: _forked.set() if ray.is_initialized() else None)


class Links:
    """Any number of threads may ask at once. A question is simply asked again after a fault."""

    def __init__(
        self,
        actors: Sequence[Any],
        names: Sequence[str],
        addresses: dict[int, Address],
        timeout: float,
    ) -> None:
        self._actors, self._names, self._timeout = actors, names, timeout
        self._addresses = addresses
        self._idle: list[list[Channel]] = [[] for _ in actors]
        self._closed = False

    def await_actors(self) -> None:
        deadline = time.monotonic() + self._timeout
        for index, reply in enumerate([actor.address.remote() for actor in self._actors]):
            self._addresses[index] = self._wait(index, reply, deadline)

    def ask(self, questions: Mapping[int, Message]) -> list[list[np.ndarray]]:
        """Each actor's answer to its question. They work at the same time."""
        busy: dict[int, Channel] = {}
        try:
            for index, question in questions.items():
                try:
                    busy[index] = self._channel(index, time.monotonic() + self._timeout)
                    busy[index].send(*question)
                except OSError:
                    if index in busy:
                        busy.pop(index).close()
            return [self._answer(index, question, busy) for index, question in questions.items()]
        finally:
            # An answer that is still on its way must never be taken for a later one.
            for channel in busy.values():
                channel.close()

    def close(self) -> None:
        self._closed = True
        self._drop_idle(*range(len(self._idle)))

    def _answer(self, index: int, question: Message, busy: dict[int, Channel]) -> list[np.ndarray]:
        deadline, lives = time.monotonic() + self._timeout, set()
        while True:
            try:
                if index not in busy:
                    busy[index] = self._channel(index, deadline)
                    busy[index].send(*question)
                problem, arrays = busy[index].receive()
                break
            except OSError as error:
                if index in busy:
                    busy.pop(index).close()
                self._drop_idle(index)
                lives.add(self._addresses.pop(index, None))
                if time.monotonic() > deadline:
                    raise self._lost(index, f"gave no answer in {self._timeout:g} s") from error
                if len(lives - {None}) > _MOST_RESTARTS:
                    raise self._lost(index, "keeps dying; is it out of memory?") from error
                time.sleep(_PAUSE_SECONDS)
        self._idle[index].append(busy.pop(index))
        if problem is None:
            return arrays
        callers_fault, message = problem
        raise InputError(message) if callers_fault else self._lost(index, f"failed: {message}")

    def _channel(self, index: int, deadline: float) -> Channel:
        if self._closed:
            raise SamplerLostError("the sampler pool is closed")
        try:
            return self._idle[index].pop()
        except IndexError:
            return self._connect(index, deadline)

    def _connect(self, index: int, deadline: float) -> Channel:
        if not (address := self._addresses.get(index)):
            if _forked.is_set() or not ray.is_initialized():
                # A call would hang in a forked child, and would start a Ray where there is none.
                raise self._lost(index, "is gone, and this process has no Ray to find it again")
            reply = self._actors[index].address.remote()
            address = self._addresses[index] = self._wait(index, reply, deadline)
        connection = socket.create_connection(address[:2], min(self._timeout, _CONNECT_SECONDS))
        connection.settimeout(self._timeout)
        channel = Channel(connection)
        connection.sendall(address.key)
        return channel

    def _wait(self, index: int, reply: ray.ObjectRef, deadline: float) -> Address:
        try:
            return ray.get(reply, timeout=max(_PAUSE_SECONDS, deadline - time.monotonic()))
        except ray.exceptions.RayTaskError as error:
            raise self._lost(index, f"failed: {error.cause}") from None
        except ray.exceptions.GetTimeoutError as error:
            raise self._lost(index, f"gave no answer in {self._timeout:g} s") from error
        except ray.exceptions.RayError as error:
            raise self._lost(index, "is lost") from error

    def _drop_idle(self, *indices: int) -> None:
        for index in indices:
            with suppress(IndexError):
                while True:
                    self._idle[index].pop().close()

    def _lost(self, index: int, cause: str) -> SamplerLostError:
        return SamplerLostError(f"{self._names[index]} {cause}")
