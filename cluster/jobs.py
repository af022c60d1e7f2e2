"""Commands run through Ray's Jobs API. Ray's own client finds the token, and nothing keeps it."""

import logging
import os
import shlex
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import requests
from ray._private import ray_constants
from ray.exceptions import AuthenticationError
from ray.job_submission import JobDetails, JobSubmissionClient, JobType

from cluster.code import code_environment
from cluster.connection import find_head, wrong_token
from cluster.process import environment, last_line
from graphstore import InputError
from graphstore.progress import note
from workers.ray_nodes import interface_of

DEFAULT_ADDRESS = "http://127.0.0.1:8265"
_ADDRESS_VARIABLES = "RAY_API_SERVER_ADDRESS", "RAY_ADDRESS"
_CONNECT_SECONDS, _ANSWER_SECONDS, _UPLOAD_SECONDS = 5, 20, 300
_OUTAGE_SECONDS = 300
_STOP_SECONDS = 60
_STOPPED = 143
# One byte that is not UTF-8 makes Ray refuse the log for good.
_QUIET_FAILURES = 60
# The API gives a log whole, so a long one is asked for less often.
_LOG_CHARACTERS_A_SECOND = 200_000


class UnreachableError(InputError):
    """The Jobs API gives no answer."""


class Job(NamedTuple):
    """`exit_code` is None until the job has ended, and is as a shell would give it."""

    id: str
    status: str
    exit_code: int | None
    started: str | None
    ended: str | None
    command: str
    # Why Ray could not run it, where that is what went wrong.
    problem: str | None


class Jobs:
    """`address` is the dashboard's URL or the head's HOST:PORT, by default as Ray finds it."""

    def __init__(self, address: str | None = None) -> None:
        from_environment = filter(None, map(os.environ.get, _ADDRESS_VARIABLES))
        self.address = _dashboard(address or next(from_environment, DEFAULT_ADDRESS))
        # Ray lets its variables override an address that is given.
        with self._asking(), environment({_ADDRESS_VARIABLES[0]: self.address}):
            self._client = _Client(self.address)

    def submit(
        self,
        command: Sequence[str],
        *,
        name: str | None = None,
        working_dir: Path | None = None,
        runtime_env: dict[str, Any] | None = None,
    ) -> str:
        """Start a command with these packages shipped, and return the job's id.

        It starts in a copy of `working_dir`, or else in this process's folder if the head has it.
        """
        settings, entrypoint = dict(runtime_env or {}), shlex.join(command)
        if working_dir:
            if not working_dir.is_dir():
                raise InputError(f"{working_dir}: is not a folder")
            settings["working_dir"] = str(working_dir)
        with tempfile.TemporaryDirectory() as empty, self._asking():
            if "working_dir" not in settings:
                # With none, workers would import from the driver's folder and not what is shipped.
                (Path(empty) / "empty").touch()
                settings["working_dir"] = empty
                entrypoint = f"cd {shlex.quote(str(Path.cwd()))} 2>/dev/null; exec {entrypoint}"
            # Apart, since Ray would apply the user's `excludes` to these packages too.
            self._client._upload_py_modules_if_needed(code := code_environment())
            settings["py_modules"] = [*settings.get("py_modules", []), *code["py_modules"]]
            return self._client.submit_job(
                entrypoint=entrypoint,
                submission_id=name,
                runtime_env=settings,
                metadata={"command": shlex.join(command)},
            )

    def all(self) -> list[Job]:
        """Oldest first."""
        with self._asking():
            found = [job for job in self._client.list_jobs() if job.type == JobType.SUBMISSION]
        return [_summary(job) for job in sorted(found, key=lambda job: job.start_time or 0)]

    def show(self, job: str) -> Job:
        with self._asking():
            return _summary(self._client.get_job_info(job))

    def logs(self, job: str) -> str:
        with self._asking():
            return self._client.get_job_logs(job)

    def follow(self, job: str, write: Callable[[str], object]) -> Job:
        """Write the log as it grows, through short outages too, until the job ends."""
        written, answered, failures = 0, time.monotonic(), 0
        while True:
            try:
                state, answered = self.show(job), time.monotonic()
            except UnreachableError:
                if time.monotonic() - answered > _OUTAGE_SECONDS:
                    raise
            else:
                try:
                    write(fresh := self.logs(job)[written:])
                    written, failures = written + len(fresh), 0
                except InputError as error:  # The log comes from an agent that may be away.
                    failures += 1
                    if state.exit_code is not None or failures == _QUIET_FAILURES:
                        note(f"{error}; the log is job-driver-{job}.log among the head's logs")
                if state.exit_code is not None:
                    return state
            time.sleep(min(30, 0.5 + written / _LOG_CHARACTERS_A_SECOND))

    def stop(self, job: str) -> Job:
        with self._asking():
            self._client.stop_job(job)
        deadline = time.monotonic() + _STOP_SECONDS
        while (state := self.show(job)).exit_code is None and time.monotonic() < deadline:
            time.sleep(0.3)
        if state.exit_code is None:
            note(f"{job}: was told to stop, but has not in {_STOP_SECONDS} s")
        return state

    @contextmanager
    def _asking(self) -> Iterator[None]:
        logging.disable(logging.INFO)  # Ray tells of each package that it uploads.
        try:
            yield
        # No error about a request is quoted: it may hold the headers, and so the token.
        except (AuthenticationError, requests.exceptions.InvalidHeader):
            raise wrong_token(self.address) from None
        except (ConnectionError, requests.RequestException):
            raise UnreachableError(f"{self.address}: no Ray Jobs API answers there") from None
        except (RuntimeError, TypeError, ValueError) as error:
            raise InputError(f"{self.address}: {last_line(error)}") from None
        finally:
            logging.disable(logging.NOTSET)


class _Client(JobSubmissionClient):
    def _do_request(self, method: str, endpoint: str, **options: Any) -> Any:
        if len(options.get("data") or b"") > (most := ray_constants.DASHBOARD_CLIENT_MAX_SIZE):
            raise InputError(
                f"a folder to ship is over Ray's limit of {most >> 20} MiB; "
                "list its large files in a .rayignore there"
            )
        seconds = _ANSWER_SECONDS if method == "GET" else _UPLOAD_SECONDS
        reply = super()._do_request(
            method, endpoint, timeout=(_CONNECT_SECONDS, seconds), **options
        )
        if reply.status_code > 501:  # A proxy says that the head is away.
            raise ConnectionError
        return reply


def _dashboard(address: str) -> str:
    if address.startswith(("http://", "https://")):
        return address.rstrip("/")
    if "://" in address:
        raise InputError(f"{address}: give the dashboard's address, such as http://HEAD:8265")
    if address.endswith(f":{ray_constants.DEFAULT_DASHBOARD_PORT}"):
        return f"http://{address}"
    key, space = ray_constants.DASHBOARD_ADDRESS, ray_constants.KV_NAMESPACE_DASHBOARD
    head, client = find_head(address)
    if not (found := client.internal_kv_get(key, space, _ANSWER_SECONDS)):
        raise InputError(f"{address}: this cluster has no dashboard, and so takes no jobs")
    # That address would lead to whatever this machine runs there.
    if found.startswith((b"127.", b"[::1]")) and not interface_of(head.rpartition(":")[0]):
        raise InputError(
            f"{address}: its dashboard listens only on the head; start it with --dashboard-host, "
            "or give the URL of a tunnel to it"
        )
    return f"http://{found.decode()}"


def _summary(job: JobDetails) -> Job:
    status, code = str(job.status), job.driver_exit_code
    if code is None or status == "STOPPED":
        code = {"SUCCEEDED": 0, "FAILED": 1, "STOPPED": _STOPPED}.get(status)
    unrun = status == "FAILED" and job.driver_exit_code is None
    return Job(
        id=job.submission_id or job.job_id or "",
        status=status.lower(),
        exit_code=128 - code if code and code < 0 else code,
        started=_moment(job.start_time),
        ended=_moment(job.end_time),
        command=(job.metadata or {}).get("command", job.entrypoint),
        problem=job.message if unrun else None,
    )


def _moment(milliseconds: int | None) -> str | None:
    return datetime.fromtimestamp(milliseconds // 1000, UTC).isoformat() if milliseconds else None
