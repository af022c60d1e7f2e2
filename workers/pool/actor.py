"""The sampler actor. It holds nothing but the open store, so a restart changes no sample."""

import hmac
import secrets
import socket
import threading
import time
from contextlib import closing, suppress
from typing import Any, NamedTuple

import numpy as np

from graphstore import InputError, StoreError
from graphstore.graph import reopen
from graphstore.memory import private_bytes
from graphstore.sampling.batches import Batches
from workers.pool.channel import Channel, Message
from workers.ray_nodes import listen

_GREETING_SECONDS = 10


class Address(NamedTuple):
    """Whoever connects must first send the `key`, which only Ray's own calls give out."""

    host: str
    port: int
    key: bytes


class SamplerActor:
    def __init__(self, path: str, fingerprint: str, shards: list[int]) -> None:
        self._store = path, shards, fingerprint
        self._address: Address | None = None

    def address(self) -> Address:
        """Open the store and start serving: in a call, where an error reaches the caller."""
        if self._address is None:
            self._graph = reopen(*self._store)
            listener = listen()
            host, port = listener.getsockname()[:2]
            self._address = Address(host, port, secrets.token_bytes(32))
            threading.Thread(target=self._accept, args=(listener,), daemon=True).start()
        return self._address

    def memory(self) -> int:
        return private_bytes()

    def _accept(self, listener: socket.socket) -> None:
        while True:
            try:
                connection = listener.accept()[0]
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()
            except (OSError, RuntimeError):  # Out of files or threads for now: callers try again.
                time.sleep(0.1)

    def _serve(self, connection: socket.socket) -> None:
        assert self._address is not None
        with suppress(OSError), closing(Channel(connection)) as channel:
            connection.settimeout(_GREETING_SECONDS)
            key = memoryview(bytearray(len(self._address.key)))
            channel.read(key, len(key))
            if not hmac.compare_digest(key, self._address.key):
                return
            connection.settimeout(None)
            while True:
                channel.send(*self._answer(*channel.receive()))

    def _answer(self, question: list[Any], arrays: list[np.ndarray]) -> Message:
        """The header is None, or whether the caller is at fault and what went wrong."""
        operation, *details = question
        try:
            answers: Any = {"sample": self._sample, "draw": self._draw, "rows": self._rows}
            return None, answers[operation](*arrays, *details)
        except InputError as error:
            return [not isinstance(error, StoreError), str(error)], []
        except Exception as error:
            return [False, repr(error)], []

    def _sample(self, nodes: np.ndarray, table: np.ndarray, plan: str) -> list[np.ndarray]:
        packed = self._graph.sampler.packed(Batches(nodes, table), self._graph.planner.parse(plan))
        return [
            *(np.concatenate(pieces or [np.empty(0)]) for pieces in packed[:-1]),
            np.array(packed.cuts),
        ]

    def _draw(self, nodes: np.ndarray, table: np.ndarray, plan: str, hop: int) -> list[np.ndarray]:
        return self._graph.sampler.draw(Batches(nodes, table), self._graph.planner.parse(plan), hop)

    def _rows(self, nodes: np.ndarray, name: str | None, checksum: str | None) -> list[np.ndarray]:
        """The features of that name, or with no name the degrees."""
        if name is None:
            return [self._graph.degrees(nodes)]
        if (features := self._graph.features(name)).checksum != checksum:
            raise StoreError(f"its features {name!r} have been replaced")
        return [features[nodes]]
