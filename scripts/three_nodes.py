"""Train on a head and two more Ray nodes, each in its own network namespace, and break things.

    python scripts/three_nodes.py [--only CHECK ...]

Needs Linux with `unshare`, `ip` and SeaweedFS's `weed`. It all runs in namespaces of its own, with
no way out, and ends with this process. The nodes do not have pzsl. The store is on S3, each node
has a private cache, and the data and the runs are in a folder that they share.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

import fsspec
import numpy as np
import torch
import zarr
from ray_site import Site, until
from runs import curve, starts, steps_saved, weights
from s3_server import s3_server
from toy import UNSEEN, toy_rows, write_table, write_toy_config, write_word_vectors

import graphstore
from graphstore.cache import cache_folder
from pzsl.data.prepare import prepare

NODES = {"head": "10.99.0.2", "second": "10.99.0.3", "third": "10.99.0.4"}
SWITCH, STORE = "10.99.0.1", "s3://graphs/wordnet"
# Three samplers share out four shards like this, in order of their nodes' addresses.
SHARDS = {"head": [0, 1], "second": [2], "third": [3]}
STEPS, CUT_SECONDS = 800, 25
OWN_PROCESSES = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]


def ip(*commands):
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True)


def start_node(site, name):
    ip(
        f"netns add {name}",
        f"link add {name} type veth peer name eth0 netns {name}",
        f"link set {name} master switch up",
        f"-n {name} address add {NODES[name]}/24 dev eth0",
        f"-n {name} link set eth0 up",
        f"-n {name} link set lo up",
    )
    own = site.folder / name / "ray"
    own.mkdir(parents=True)
    mounts = f"mount --bind {own} {site.folder}/ray && mount -t tmpfs none /dev/shm"
    mounts += f' && mount -t tmpfs none {site.folder}/unshared && exec "$@"'
    wrapper = ["ip", "netns", "exec", name, *OWN_PROCESSES, "sh", "-c", mounts, "-"]
    return site.start(name, cpus=1, host=NODES[name], wrapper=wrapper)


class Checks:
    """Each public method is a check. `undisturbed` makes the run that the faults are held to."""

    def __init__(self, site):
        self._site, self._folder = site, site.folder
        self._nodes = {name: start_node(site, name) for name in NODES}
        self._local = graphstore.open(site.folder / "wordnet")
        (site.folder / "head/cache").mkdir(exist_ok=True)
        (site.folder / "head/cache/wordnet").symlink_to(cache_folder("wordnet"))
        assert subprocess.run(
            [site.bare_python, "-I", "-c", "import pzsl"], cwd="/", capture_output=True
        ).returncode
        self._submit("graph", "build", "wordnet", "--out", STORE)
        assert graphstore.open(STORE).fingerprint == self._local.fingerprint

    def undisturbed(self):
        self._finish(self._start("undisturbed"))
        done = self._site.pzsl(*self._training("alone", "wordnet"))
        assert done.returncode == 0, done.stderr
        there, here = (np.array(curve(self._folder / name)) for name in ("undisturbed", "alone"))
        assert here[-1, 1] < here[0, 1] / 2
        np.testing.assert_allclose(there, here, rtol=1e-3)
        for name, shards in SHARDS.items():
            assert self._fetched(name) == self._chunks_of(shards), name
        gap = abs(there[:, 1] / here[:, 1] - 1).max()
        return f"the loss is within {gap:.1e} of one machine's; each node fetched only its shards"

    def killed_sampler(self):
        return self._survives("sampler", lambda: self._kill("ray::SamplerActor"), restarts=0)

    def killed_trainer(self):
        return self._survives("trainer", lambda: self._kill("ray::RayTrainWorker"), restarts=1)

    def network_cut(self):
        def cut():
            name, run = self._trainers_node(), self._folder / "cut"
            ip(f"link set {name} nomaster")
            time.sleep(2)
            before = steps_saved(run)
            time.sleep(CUT_SECONDS - 2)
            assert steps_saved(run) == before
            ip(f"link set {name} master switch")

        return self._survives("cut", cut)

    def killed_driver(self):
        job = self._start("driver")
        self._kill("-m pzsl train", self._nodes["head"])
        assert self._site.pzsl("jobs", "logs", job, "--follow").returncode == 137
        self._finish(self._start("driver"))
        return self._same_weights("driver", restarts=1)

    def unreachable_storage(self):
        began = time.monotonic()
        log = self._submit(*self._training("unshared/run", STORE), status=1)
        assert f"on nodes {NODES['second']}, {NODES['third']}: " in log and "not on storage" in log
        seconds = time.monotonic() - began
        ip(f"-n third route add unreachable {SWITCH}")
        log = self._submit(*self._training("run", STORE), status=1)
        ip(f"-n third route del unreachable {SWITCH}")
        assert f"on node {NODES['third']}: " in log, log
        return f"refused {seconds:.0f} s after submission; without S3: {log.splitlines()[-1]}"

    def spread_work(self):
        rng = np.random.default_rng(0)
        (self._folder / "edges").mkdir()
        for part in range(6):
            ends = rng.integers(20_000, size=(200_000, 2))
            np.savetxt(self._folder / f"edges/{part}.tsv", ends, "w%d\tw%d")
        found = []
        for run, store in (self._site.pzsl, "built"), (self._submit, "s3://graphs/built"):
            run("graph", "build", "edges", "--out", store)
            run("graph", "embed", store, "--encoder", "words.txt")
            graph = graphstore.open(store if "://" in store else self._folder / store)
            found.append((graph.fingerprint, graph.features("text").checksum))
        assert found[0] == found[1]
        sorters = [name for name in NODES if (self._folder / name / "cache/scratch").exists()]
        assert len(sorters) > 1
        return f"a build on {len(sorters)} nodes, and its embedding, equal one machine's"

    def lost_node(self):
        lost = []

        def lose():
            lost.append(name := self._trainers_node())
            ip(f"link set {name} nomaster")  # First, so that nobody hears of its end.
            self._nodes[name].kill()

        outcome = self._survives("lost", lose, restarts=1)
        moved = self._chunks_of(SHARDS[lost[0]])
        (heir,) = (name for name in NODES.keys() - lost if self._fetched(name) >= moved)
        assert self._fetched(heir) == moved | self._chunks_of(SHARDS[heir])
        return f"{outcome}; the shards of {lost[0]} moved to {heir}"

    def _training(self, name, store):
        inputs = "--graph", store, "--data", "data", "--config", "config.toml"
        return "train", *inputs, "--out", name, "--checkpoint-seconds", 1, "--threads", 1

    def _submit(self, *arguments, status=0):
        done = self._site.pzsl("submit", *arguments)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def _start(self, name):
        """Returns once the job has made progress, or has ended."""
        before = steps_saved(self._folder / name)
        training = *self._training(name, STORE), "--workers", 2, "--placement", "partitioned"
        job = self._submit("--detach", *training).strip()

        def under_way():
            ended = (
                not self._site.running(f"--out {name}")
                and "failed" in self._site.pzsl("jobs", "show", job).stdout
            )
            assert not ended, self._site.pzsl("jobs", "logs", job).stdout
            return steps_saved(self._folder / name) > before

        until(under_way, "a checkpoint")
        return job

    def _finish(self, job):
        done = self._site.pzsl("jobs", "logs", job, "--follow", seconds=900)
        (self._folder / f"{job}.log").write_text(done.stdout)
        assert done.returncode == 0, done.stdout

    def _survives(self, name, fault, restarts=None):
        job = self._start(name)
        fault()
        assert steps_saved(self._folder / name) < STEPS / 2
        began = time.monotonic()
        saved = steps_saved(self._folder / name) + 100
        until(lambda: steps_saved(self._folder / name) > saved, "training to go on", 600)
        seconds = time.monotonic() - began
        self._finish(job)
        return f"{self._same_weights(name, restarts)}, 100 steps on after {seconds:.0f} s"

    def _same_weights(self, name, restarts):
        run, reference = self._folder / name, self._folder / "undisturbed"
        torch.testing.assert_close(weights(run), weights(reference), rtol=0, atol=0)
        assert curve(run) == curve(reference)
        assert restarts in (None, len(starts(run)) - 1), starts(run)
        return f"the same weights and curve, with {len(starts(run)) - 1} restart(s)"

    def _trainers_node(self):
        """The two trainers are on two nodes, so one of them is not on the head."""
        names = [name for name, node in self._nodes.items() if node.running("ray::RayTrainWorker")]
        assert len(names) == 2
        return names[-1]

    def _kill(self, text, node=None):
        (node or self._nodes[self._trainers_node()]).running(text)[0].kill()

    def _fetched(self, name):
        array = graphstore.open(STORE)._store.attributes["arrays"]["indices"]["checksum"]
        return {int(file.name) for file in (self._folder / name).glob(f"cache/chunks/{array}/*")}

    def _chunks_of(self, shards):
        rows = zarr.open_array(self._folder / "wordnet/indices").chunks[0]
        offsets = zarr.open_array(self._folder / "wordnet/indptr")
        start, stop = (offsets[self._local.shard_bounds[s]] for s in (shards[0], shards[-1] + 1))
        return set(range(start // rows, (stop - 1) // rows + 1))


def write_inputs(folder):
    graph = graphstore.build_wordnet(folder / "wordnet")
    prepare(write_table(folder / "triplets.tsv", toy_rows()), graph, folder / "data", unseen=UNSEEN)
    words = write_word_vectors(folder / "words.txt", graph)
    settings = {"steps": STEPS, "optimizer": "sgd", "learning_rate": 0.01}
    write_toy_config(folder / "config.toml", words, **settings)
    for name in "s3", "ray", "unshared":
        (folder / name).mkdir()


def run_checks(folder, names):
    subprocess.run(["mount", "-t", "tmpfs", "none", "/run"], check=True)  # For `ip netns`.
    ip("link set lo up", "link add switch type bridge", f"address add {SWITCH}/24 dev switch")
    ip("link set switch up")
    with s3_server(folder / "s3", SWITCH) as settings, Site(folder) as site:
        os.environ.update(settings)
        fsspec.filesystem("s3").mkdir("graphs")
        checks = Checks(site)
        for name in dict.fromkeys(["undisturbed", *names]):
            print(f"{name}: {getattr(checks, name)()}", flush=True)


def main():
    names = [name for name in vars(Checks) if name[0] != "_"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        run_checks(options.inside, [name for name in names if name in options.only])
        return
    folder = Path(tempfile.mkdtemp(prefix="pzsl-", dir="/tmp"))
    write_inputs(folder)  # Outside, since WordNet may have to be fetched.
    command = [*OWN_PROCESSES, "--map-root-user", "--net", sys.executable, *sys.argv]
    if subprocess.call([*command, "--inside", folder]):
        sys.exit(f"failed; the logs are in {folder}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
