"""Joining a Ray cluster, or starting one for the length of a block."""

import json
import logging
import os
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ray
from ray._private import ray_constants
from ray._private.authentication.http_token_authentication import get_auth_headers_if_auth_enabled
from ray._private.services import canonicalize_bootstrap_address_or_die
from ray._raylet import GcsClient  # type: ignore[attr-defined]

from cluster.code import code_environment
from cluster.embedded import embedded_ray
from cluster.job_setting import JOB_CONFIG, job_config
from cluster.process import environment, handling, replaced, within
from graphstore import InputError

_ANSWER_SECONDS = 10


@contextmanager
def connect(address: str | None = None) -> Iterator[None]:
    """Use the cluster at `address` or `$RAY_ADDRESS`; with neither, an embedded one.

    A connection that is already open is used as it is, and left open.
    """
    address = address or os.environ.get("RAY_ADDRESS")
    if ray.is_initialized():
        yield
        return
    # Under `uv run` Ray would upload the current folder, stores and all, and install from it.
    uses_uv = ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV and bool(job_config())
    with (
        replaced(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", uses_uv),
        _joined(address) if address and address != "local" else embedded_ray(),
        # Ray's own answer to SIGTERM is a stack dump and an abort.
        handling(signal.SIGTERM, signal.default_int_handler),
    ):
        yield


def find_head(address: str) -> tuple[str, Any]:
    """The head's address and a client of it. Ray by itself would try for minutes, or abort."""
    try:
        head = canonicalize_bootstrap_address_or_die(address)
        host, _, port = head.rpartition(":")
        socket.create_connection((host.strip("[]"), int(port)), _ANSWER_SECONDS).close()
        get_auth_headers_if_auth_enabled({})
        return head, within(_ANSWER_SECONDS, lambda: GcsClient(address=head))
    except ray.exceptions.AuthenticationError:
        raise wrong_token(address) from None
    except (OSError, OverflowError, ValueError, ray.exceptions.RayError):
        raise InputError(f"{address}: no Ray head answers there") from None


def wrong_token(address: str) -> InputError:
    return InputError(
        f"{address}: Ray's token is missing or wrong; set RAY_AUTH_TOKEN_PATH or RAY_AUTH_TOKEN "
        "to the cluster's, or RAY_AUTH_MODE=disabled if it has none"
    )


@contextmanager
def _joined(address: str) -> Iterator[None]:
    if "://" in address:
        raise InputError(f"{address}: to run there, use `pzsl submit`; on a node, give HOST:PORT")
    head, _ = find_head(address)
    job = json.loads(job_config() or "{}")
    of_job = job.get("runtime_env", {})
    of_job.pop("excludes", None)  # They were meant for the job's folder, not for our packages.
    code = None if "py_modules" in of_job else code_environment()  # It has chosen its code.
    try:
        with environment({JOB_CONFIG: json.dumps(job)} if job else {}):
            ray.init(head, runtime_env=code, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{address}: cannot join this Ray cluster: {cause:.300}") from None
    try:
        yield
    finally:
        ray.shutdown()
