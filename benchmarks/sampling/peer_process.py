"""Installing the peers apart from the project, and running them as child processes."""

import json
import os
import select
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

SCRIPTS = Path(__file__).parents[1] / "peers"
DGL = "torch==2.2.1 dgl==2.1.0 torchdata==0.7.1 numpy<2 pandas pydantic pyyaml setuptools packaging"
PYG = "python=3.11 pyg-lib=0.4.0 pytorch=*=cpu* numpy"
# A network with nothing but loopback, and a /dev/shm that vanishes with its last process.
ISOLATED = [
    *("unshare", "--map-root-user", "--net", "--mount", "sh", "-c"),
    *('ip link set lo up && mount -t tmpfs shm /dev/shm && exec "$@"', "sh"),
]
_START_SECONDS, _ANSWER_SECONDS = 600, 120


def install(folder, library):
    """The Python of an environment that has DGL, GraphBolt and DistDGL, or pyg-lib."""
    prefix = folder / library
    python, done = prefix / "bin" / "python", prefix / "installed"
    if not done.exists():
        steps = {
            "dgl": [
                [sys.executable, "-m", "venv", prefix],
                [python, "-m", "pip", "install", "--quiet", *DGL.split()],
            ],
            "pyg": [
                ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *PYG.split()]
            ],
        }
        print(f"Installing {library} into {prefix}", file=sys.stderr)
        for step in steps[library]:
            subprocess.run(step, check=True, stdout=sys.stderr)
        done.touch()
    return python


class Peer:
    """It is frozen between questions, so that its idle threads take nothing from the others."""

    def __init__(self, command, log):
        self._log = log
        with log.open("a") as stream:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stream,
                text=True,
                env=os.environ | {"DGLBACKEND": "pytorch"},
                start_new_session=True,
            )

    def __enter__(self):
        try:
            self.forms = self._answer(_START_SECONDS)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def ask(self, **question):
        os.killpg(self._process.pid, signal.SIGCONT)
        print(json.dumps(question), file=self._process.stdin, flush=True)
        return self._answer(_ANSWER_SECONDS)

    def _answer(self, seconds):
        ready, _, _ = select.select([self._process.stdout], [], [], seconds)
        if not (line := ready and self._process.stdout.readline()):
            sys.exit(f"error: a peer failed; see {self._log}")
        os.killpg(self._process.pid, signal.SIGSTOP)
        return json.loads(line)
