"""A private Ray on this machine: loopback only, no outbound connection, nothing left behind."""

import logging
import os
import signal
import site
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import ray
from ray._private import ray_constants
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from cluster.process import environment, handling, replaced

_LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
_PRIVATE_FOLDER = "PZSL_EMBEDDED_RAY"


def embedded_folder() -> Path | None:
    """The embedded cluster's private folder, or None on any other cluster."""
    folder = os.environ.get(_PRIVATE_FOLDER)
    return Path(folder) if folder else None


@contextmanager
def embedded_ray() -> Iterator[None]:
    with tempfile.TemporaryDirectory(prefix="pzsl-ray-") as home:
        # A head whose home folder lacks this file probes the cloud metadata address.
        (Path(home) / "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            _PRIVATE_FOLDER: home,
            "GLOO_SOCKET_IFNAME": _LOOPBACK,
            "NCCL_SOCKET_IFNAME": _LOOPBACK,
            "RAY_AUTH_TOKEN_PATH": _new_token(Path(home)),
            # With no dashboard nobody reads these, and collecting them takes from the ranks' cores.
            "RAY_enable_metrics_collection": "0",
            "RAY_task_events_report_interval_ms": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            # Despite its name, this is what keeps Ray on loopback on Linux too.
            ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0",
        }
        with (
            environment(settings),
            replaced(ray_constants, "ENABLE_RAY_CLUSTER", False),
            _daemons(home),
        ):
            yield


@contextmanager
def _daemons(home: str) -> Iterator[None]:
    worker_settings = {"HOME": str(Path.home())}
    others = set(psutil.Process().children())
    daemons: set[psutil.Process] = set()
    AuthenticationTokenLoader.instance().reset_cache()
    try:
        try:
            with environment({"HOME": home, "PYTHONUSERBASE": site.getuserbase()}):
                ray.init(
                    "local",
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.ERROR,
                    runtime_env={"env_vars": worker_settings},
                )
        finally:
            daemons = set(psutil.Process().children()) - others
        yield
    finally:
        # A second Ctrl-C must not cut the clean-up short.
        with handling(signal.SIGINT, signal.SIG_IGN):
            _stop(daemons)
        AuthenticationTokenLoader.instance().reset_cache()


def _stop(daemons: set[psutil.Process]) -> None:
    """Ray stops its daemons, but does not wait for their workers."""
    processes = set(daemons)
    for daemon in daemons:
        with suppress(psutil.NoSuchProcess):
            processes.update(daemon.children(recursive=True))
    ray.shutdown()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=5)


def _new_token(folder: Path) -> str:
    file = folder / "token"
    file.write_text(os.urandom(32).hex())
    return str(file)
