"""What a training command's embedded Ray may do to the machine."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from toy import write_toy_config

LOOPBACK = ("127.0.0.1", "::1", "::ffff:127.0.0.1")
PZSL = [sys.executable, "-m", "pzsl"]


class Watched:
    """A command with a home folder of its own, and every process and listener it ever had."""

    def __init__(self, command, folder):
        self.home, self.log = folder / "home", folder / "stderr"
        self.home.mkdir()
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                list(map(str, command)),
                env=os.environ | {"HOME": str(self.home)},
                stderr=log,
                start_new_session=True,
                # A shell's background jobs inherit an ignored SIGINT.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
            )
        self.family, self.listeners = set(), set()

    def watch(self, until=lambda: False, seconds=240):
        deadline = time.monotonic() + seconds
        while self.process.poll() is None and not until():
            assert time.monotonic() < deadline, self.log.read_text()
            with suppress(psutil.Error):
                self.family.update(self.process.children(recursive=True))
            time.sleep(0.3)

    def note_listeners(self):
        for process in [self.process, *self.family]:
            with suppress(psutil.Error):
                sockets = process.net_connections()
                self.listeners |= {s.laddr for s in sockets if s.status == psutil.CONN_LISTEN}

    def survivors(self):
        alive = []
        for process in self.family:
            with suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process)
        return alive


@pytest.fixture
def start_training(wordnet, toy_data, word_vectors, tmp_path):
    started = []

    def start(steps, wrapper=()):
        config = write_toy_config(tmp_path / "c.toml", word_vectors, steps=steps)
        inputs = "--graph", wordnet.path, "--data", toy_data.folder, "--config", config
        command = [*wrapper, *PZSL, "train", *inputs, "--out", tmp_path / "run", "--workers", 2]
        started.append(Watched(command, tmp_path))
        return started[0]

    yield start
    for job in started:
        for process in [job.process, *job.survivors()]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def test_ray_listens_on_loopback_and_ctrl_c_leaves_nothing(start_training):
    job = start_training(steps=10**7)
    job.watch(until=lambda: "loss=" in job.log.read_text())
    job.note_listeners()
    assert len(job.family) > 10 and len(job.listeners) > 10
    assert {address.ip for address in job.listeners} <= set(LOOPBACK)
    os.killpg(job.process.pid, signal.SIGINT)
    job.watch(seconds=60)
    assert job.process.returncode == 130
    assert job.survivors() == []
    assert "Traceback" not in job.log.read_text()


def test_ray_makes_no_outbound_connection(start_training, tmp_path):
    isolate = ["unshare", "--map-root-user", "--net"]
    if not all(map(shutil.which, ["unshare", "strace", "ip"])) or subprocess.call(
        [*isolate, "true"]
    ):
        pytest.skip("needs strace, iproute2 and leave to make a network namespace")
    # Traced in a namespace with nothing but loopback, so that even a failure sends nothing.
    calls = "trace=connect,sendto,sendmsg,sendmmsg"
    trace = ["strace", "-f", "--seccomp-bpf", "-e", calls, "-o", tmp_path / "trace"]
    job = start_training(20, [*isolate, "sh", "-c", 'ip link set lo up && exec "$@"', "-", *trace])
    job.watch()
    assert job.process.returncode == 0, job.log.read_text()
    text = (tmp_path / "trace").read_text()
    addresses = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', text)
    assert len(addresses) > 20 and set(addresses) <= set(LOOPBACK)
    assert "htons(53)" not in text
    assert job.survivors() == []
    assert list(job.home.iterdir()) == []
