"""A lock on a URL, which outlives neither a kill nor a lost machine for long."""

import threading
import time
import uuid
from contextlib import suppress

from graphstore.errors import InputError, StoreError
from graphstore.storage.location import Location

LEASE = ".uploading"
HEARTBEAT_SECONDS = 1.0
LEASE_SECONDS = 15.0


class Lease:
    """An object that its holder keeps rewriting. One that stops changing is a dead holder's."""

    def __init__(self, location: Location) -> None:
        self._location = location
        self._file, self._token = location / LEASE, uuid.uuid4().hex.encode()
        self._done = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)
        # While set, the lease outlives a failure, and tells the next build whose files these are.
        self.in_use = False

    def __enter__(self) -> "Lease":
        if self._file.call("exists"):
            seen, deadline = self._file.read(), time.monotonic() + LEASE_SECONDS
            while time.monotonic() < deadline:
                time.sleep(HEARTBEAT_SECONDS)
                if not self._file.call("exists") or self._file.read() != seen:
                    raise self._taken()
            self._file.call("pipe_file", self._token)
            # Of two builds that take over together, the later write wins.
            time.sleep(HEARTBEAT_SECONDS)
        else:
            try:
                self._file.call("pipe_file", self._token, mode="create")
            except StoreError:
                if self._file.call("exists"):
                    raise self._taken() from None
                raise
        self.check()
        self._heart.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._heart.join(LEASE_SECONDS)
        if not self.in_use:
            self._file.call("rm_file")

    def check(self) -> None:
        if not self._file.read().startswith(self._token):
            raise self._taken()

    def _beat(self) -> None:
        while not self._done.wait(HEARTBEAT_SECONDS):
            with suppress(InputError):
                self.check()
                self._file.call("pipe_file", self._token + uuid.uuid4().hex.encode())

    def _taken(self) -> InputError:
        return InputError(f"{self._location}: another process is writing it")
