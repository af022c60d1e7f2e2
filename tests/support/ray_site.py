"""Ray nodes started as an administrator would, with token authentication and without pzsl."""

import os
import secrets
import subprocess
import sys
import sysconfig
import time
import venv
from contextlib import suppress
from pathlib import Path

import psutil
from s3_server import free_ports

BIN = Path(sys.executable).parent


def until(condition, what, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.2)
    return found


class Node:
    def __init__(self, folder, host, process):
        self.folder, self.host, self.process = folder, host, process

    def family(self):
        with suppress(psutil.NoSuchProcess):
            return [self.process, *self.process.children(recursive=True)]
        return []

    def running(self, text):
        """Its processes with this in their command line, where Ray puts an actor's class."""
        found = []
        for process in self.family():
            with suppress(psutil.Error):
                found += [process] * (text in " ".join(process.cmdline()))
        return found

    def kill(self):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait(30)


class Site:
    """`folder` must have a short path, since Ray's sockets go below it."""

    def __init__(self, folder):
        self.folder, self.token, self.nodes = folder, secrets.token_hex(32), []
        (folder / "token").write_text(self.token)
        # Our libraries, but not the .pth file among them that leads to pzsl.
        venv.create(folder / "bare", symlinks=True)
        (packages,) = (folder / "bare").glob("lib/*/site-packages")
        (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
        self.bare_python = folder / "bare/bin/python"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            node.kill()

    def environment(self, name):
        home = self.folder / name
        home.mkdir(exist_ok=True)
        # A head whose home folder lacks this file probes the cloud metadata address.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        ours = ("RAY_", "GLOO_", "NCCL_", "PZSL_", "PYTHON")
        return {name: value for name, value in os.environ.items() if not name.startswith(ours)} | {
            "HOME": str(home),
            "PZSL_CACHE": str(home / "cache"),
            "RAY_TMPDIR": str(self.folder),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN_PATH": str(self.folder / "token"),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_worker_niceness": "0",
        }

    def start(self, name, cpus, gpus=0, host="127.0.0.1", wrapper=(), options=()):
        """The first node is the head. Ours overrule any of the `options`."""
        command = [*wrapper, self.bare_python, "-m", "ray.scripts.scripts", "start", *options]
        command += ["--block"]
        command += [f"--num-cpus={cpus}", f"--num-gpus={gpus}", f"--node-ip-address={host}"]
        command += ["--object-store-memory=500000000", "--min-worker-port=0", "--max-worker-port=0"]
        port, dashboard, agent, client = free_ports(4)
        command += [f"--dashboard-agent-listen-port={agent}"]
        if self.nodes:
            command += [f"--address={self.head}"]
        else:
            self.head, self.address = f"{host}:{port}", f"http://{host}:{dashboard}"
            command += ["--head", f"--port={port}", f"--ray-client-server-port={client}"]
            command += [f"--dashboard-host={host}", f"--dashboard-port={dashboard}"]
        # Despite its name, this is what keeps Ray on loopback on Linux too.
        self.loopback = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"} if host == "127.0.0.1" else {}
        settings = self.environment(name) | self.loopback | {"PYTHONUNBUFFERED": "1"}
        settings["PATH"] = f"{self.bare_python.parent}:/usr/sbin:/usr/bin:/sbin:/bin"
        log = self.folder / name / "log"
        with log.open("w") as stream:
            process = psutil.Popen(
                list(map(str, command)), env=settings, cwd=log.parent, stdout=stream, stderr=stream
            )
        self.nodes.append(node := Node(log.parent, host, process))
        until(lambda: "--block" in log.read_text() or process.poll(), f"{name} to start", 120)
        assert process.poll() is None, log.read_text()
        return node

    def run(self, *command, cwd=None, seconds=400, **settings):
        """One of our environment's programs, run as a user who has the token."""
        program, *arguments = map(str, command)
        return subprocess.run(
            [BIN / program, *arguments],
            env=self.environment("user") | self.loopback | settings,
            cwd=cwd or self.folder,
            capture_output=True,
            text=True,
            timeout=seconds,
        )

    def pzsl(self, *arguments, **options):
        options.setdefault("RAY_API_SERVER_ADDRESS", self.address)
        return self.run("pzsl", *arguments, **options)

    def running(self, text):
        return [(node, process) for node in self.nodes for process in node.running(text)]
