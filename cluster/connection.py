"""Joining a Ray cluster, or starting one for the length of a block."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

import ray

from cluster.embedded import embedded_ray
from graphstore import InputError


@contextmanager
def connect(address: str | None = None) -> Iterator[None]:
    """Use the cluster at `address` or `$RAY_ADDRESS`; with neither, an embedded one.

    A connection that is already open is used as it is, and left open.
    """
    address = address or os.environ.get("RAY_ADDRESS")
    if ray.is_initialized():
        yield
    elif address in (None, "", "local"):
        with embedded_ray():
            yield
    else:
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"{address}: cannot join this Ray cluster: {cause}") from None
        try:
            yield
        finally:
            ray.shutdown()
