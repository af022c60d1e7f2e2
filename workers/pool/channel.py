"""Messages of a little JSON and some arrays, over TCP.

Ray starts, places and restarts the actors, but one of its calls takes over a millisecond, which is
fifty small samples. Nothing here is pickled.
"""

import json
import math
import socket
import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

_SIZES = struct.Struct("<QQ")
_BUFFER_BYTES = 1 << 16
# A peer whose machine has been silent for 15 seconds is gone, however long an answer may take.
_TCP_OPTIONS = {"TCP_NODELAY": 1, "TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 2, "TCP_KEEPCNT": 5}
_TCP_OPTIONS["TCP_USER_TIMEOUT"] = 15_000

Message = tuple[Any, Sequence[np.ndarray]]


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _TCP_OPTIONS.items():
            if hasattr(socket, name):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        self.connection = connection
        self.stream = connection.makefile("rwb", _BUFFER_BYTES)

    def send(self, header: Any, arrays: Sequence[np.ndarray]) -> None:
        """The arrays must be contiguous."""
        text = json.dumps([header, [(array.dtype.str, array.shape) for array in arrays]]).encode()
        self.stream.write(_SIZES.pack(len(text), sum(_padded(a.nbytes) for a in arrays)) + text)
        for array in arrays:
            if array.size:
                self.stream.write(array.data)
                self.stream.write(bytes(-array.nbytes % 8))
        self.stream.flush()

    def receive(self) -> tuple[Any, list[np.ndarray]]:
        text_size, body_size = _SIZES.unpack(self._read(bytearray(_SIZES.size)))
        header, shapes = json.loads(self._read(bytearray(text_size)))
        body, arrays, start = self._read(np.empty(body_size, np.uint8)), [], 0
        for dtype, shape in shapes:
            arrays.append(np.frombuffer(body, dtype, math.prod(shape), start).reshape(shape))
            start += _padded(arrays[-1].nbytes)
        return header, arrays

    def close(self) -> None:
        with suppress(OSError):
            # First, so that closing the stream does not wait to send what it holds.
            self.connection.shutdown(socket.SHUT_RDWR)
        with suppress(OSError):
            self.stream.close()
        self.connection.close()

    def _read(self, buffer: Any) -> Any:
        if self.stream.readinto(buffer) != len(buffer):
            raise ConnectionError("the connection was closed")
        return buffer


def _padded(size: int) -> int:
    return size + -size % 8
