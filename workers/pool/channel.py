"""Messages of a few plain values and some arrays, over TCP.

Ray starts, places and restarts the actors, but one of its calls takes over a millisecond, which is
fifty small samples. Nothing here is pickled.
"""

import marshal
import socket
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

_SIZES = struct.Struct("<QQ")
_PADDING = [bytes(size) for size in range(8)]
# Most messages arrive whole in one read of this size.
_FIRST_READ = 1 << 16
# A peer whose machine has been silent for 15 seconds is gone, however long an answer may take.
_TCP_OPTIONS = {"TCP_NODELAY": 1, "TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 2, "TCP_KEEPCNT": 5}
_TCP_OPTIONS["TCP_USER_TIMEOUT"] = 15_000

Message = tuple[Any, Sequence[np.ndarray]]


class Channel:
    """The two ends take turns: neither sends again before it has had its answer."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _TCP_OPTIONS.items():
            if hasattr(socket, name):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        self.connection, self.close = connection, connection.close
        self._first = memoryview(bytearray(_FIRST_READ))

    def send(self, header: Any, arrays: Sequence[np.ndarray]) -> None:
        """The arrays must be contiguous."""
        parts: list[Any] = []
        layout, size = [], 0
        for array in arrays:
            layout.append((array.shape, array.dtype.str, size))
            parts += array, _PADDING[-array.nbytes % 8]
            size += array.nbytes + 7 & -8
        text = marshal.dumps((header, layout))
        parts.insert(0, _SIZES.pack(len(text), size) + text)
        if size < _FIRST_READ:
            self.connection.sendall(b"".join(parts))
        else:
            for part in filter(len, parts):
                self.connection.sendall(part)

    def receive(self) -> tuple[Any, list[np.ndarray]]:
        first = self._first
        held = self.read(first, _SIZES.size)
        text_size, body_size = _SIZES.unpack_from(first)
        # The arrays begin at a multiple of 8 bytes.
        lead = -text_size % 8
        message = np.empty(lead + text_size + body_size, np.uint8).data
        filled = lead + held - _SIZES.size
        message[lead:filled] = first[_SIZES.size : held]
        if filled < len(message):
            self.read(message[filled:], len(message) - filled)
        header, layout = marshal.loads(message[lead:])
        body = message[lead + text_size :]
        return header, [np.ndarray(shape, dtype, body, start) for shape, dtype, start in layout]

    def read(self, buffer: memoryview, least: int) -> int:
        """Read `least` bytes or more into the buffer, and return how many."""
        held = 0
        while held < least:
            if not (count := self.connection.recv_into(buffer[held:])):
                raise ConnectionError("the connection was closed")
            held += count
        return held
