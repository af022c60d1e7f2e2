"""Jobs on a loopback cluster that `ray start` made, whose Python does not have pzsl."""

import json
import os
import shlex
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import torch
from manual import examples, lines_of
from ray.scripts.scripts import start
from ray_site import BIN, Site, until
from runs import curve, starts, steps_saved, weights
from s3_server import free_ports
from toy import write_toy_config

from cluster.code import versions

STEPS = 300
# What the manual has one type, as words.
TOKEN, CURE, HEAD, NODE, SUBMIT, LIST = (
    shlex.split(line.replace("HEAD", "127.0.0.1"))
    for language, text in examples("docs/clusters.md")
    if language == "sh"
    for line in lines_of(text)
)


@pytest.fixture(scope="module")
def site():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, Site(Path(folder)) as site:
        site.start("head", cpus=2, gpus=1, options=HEAD[2:])  # Whether or not there is a GPU.
        yield site


@pytest.fixture
def training(wordnet, toy_data, word_vectors, tmp_path):
    config = write_toy_config(tmp_path / "c.toml", word_vectors, steps=STEPS)
    inputs = "--graph", wordnet.path, "--data", toy_data.folder, "--config", config
    return "train", *inputs, "--checkpoint-seconds", 0, "--gpus", 0


def test_the_manual_leaves_a_token_and_the_file_that_stops_rays_probe(tmp_path):
    settings = {"HOME": str(tmp_path), "PATH": f"{BIN}:/usr/bin:/bin"}
    subprocess.run(" && ".join(map(" ".join, (TOKEN, CURE))), shell=True, env=settings, check=True)
    assert (tmp_path / ".ray/auth_token").stat().st_size
    assert (tmp_path / "ray_bootstrap_config.yaml").read_text() == "{}\n"


def test_the_manuals_line_for_another_node_parses():
    """Ray takes no second node while it keeps to loopback."""
    assert HEAD[:2] == NODE[:2] == ["ray", "start"]
    assert start.make_context("start", NODE[2:]).params["address"] == "127.0.0.1:6379"


def test_arguments_arrive_as_typed_and_the_exit_status_comes_back(site, tmp_path):
    assert subprocess.run([site.bare_python, "-I", "-c", "import cluster"]).returncode
    odd = ["two words", "it's", '"quoted"', "$(touch hacked) `x` ; *", "", "--detach", "ü\nb"]
    script = "import cluster, json, sys; print('got', json.dumps(sys.argv[1:])); sys.exit(7)"
    folder = tmp_path / "a folder's name"
    folder.mkdir()
    done = site.pzsl("submit", "--name", "odd", "--", "python", "-c", script, *odd, cwd=folder)
    assert done.returncode == 7, done.stderr
    assert f"got {json.dumps(odd)}\n" in done.stdout
    assert list(folder.iterdir()) == []
    shown = site.pzsl("jobs", "show", "odd", "--json", "--address", site.head)
    assert json.loads(shown.stdout)["exit_code"] == 7


def test_a_job_is_detached_listed_and_stopped(site, tmp_path):
    (tmp_path / "mine.py").write_text("import time; print('asleep'); time.sleep(600)")
    job = site.pzsl("submit", "--detach", "--working-dir", tmp_path, "python", "mine.py").stdout
    job = job.strip()
    until(lambda: "asleep" in site.pzsl("jobs", "logs", job).stdout, "the job's log")
    assert site.run(*LIST, "--address", site.address).stdout.splitlines()[-1].split()[:2] == [
        job,
        "running",
    ]
    assert site.pzsl("jobs", "stop", job).stdout == f"{job}: stopped\n"
    assert site.running("mine.py") == []
    assert site.pzsl("jobs", "logs", job, "--follow").returncode == 143


def test_a_wrong_token_address_or_job_is_a_short_error(site):
    nowhere = f"http://127.0.0.1:{free_ports(1)[0]}"
    for arguments, settings, message in [
        (["list"], {"RAY_AUTH_TOKEN": "wrong-secret"}, "token is missing or wrong"),
        (["list", "--address", nowhere], {}, f"{nowhere}: no Ray Jobs API"),
        (["list", "--address", nowhere[7:]], {}, "no Ray head answers"),
        (["list", "--address", site.head], {"RAY_AUTH_TOKEN_PATH": ""}, "token is missing"),
        (["list", "--address", site.head], {"RAY_AUTH_TOKEN": "wrong-secret"}, "token is missing"),
        (["show", "nothing"], {}, "nothing does not exist"),
    ]:
        done = site.pzsl("jobs", *arguments, **settings)
        assert done.returncode == 1 and message in done.stderr, done.stderr[:2000]
        assert done.stderr.count("\n") <= 2 and "secret" not in done.stderr


def test_nothing_is_written_to_a_folder_that_ray_deletes(site, tmp_path):
    (tmp_path / "e.csv").write_text("a,b\n")
    (tmp_path / "env.yaml").write_text("excludes: [cli]")  # Not our package of that name.
    shipping = "submit", "--working-dir", tmp_path, "--runtime-env", tmp_path / "env.yaml"
    done = site.pzsl(*shipping, "graph", "build", "e.csv", "--out", "g")
    assert done.returncode == 1 and "g: is in the job's own folder" in done.stdout


def test_a_folder_too_large_to_ship_is_refused(site, tmp_path):
    (tmp_path / "big").write_bytes(os.urandom(101 << 20))
    done = site.pzsl("submit", "--working-dir", tmp_path, "demo")
    assert done.returncode == 1 and "over Ray's limit of 100 MiB" in done.stderr


def test_rays_own_submit_ships_the_code_and_what_a_node_lacks_is_named(site):
    script = "import cluster\nwith cluster.connect(): cluster.check_reach(modules=['no_such'])"
    plain = "ray", "job", "submit", "--address", site.address
    excludes = "--runtime-env-json", '{"excludes": ["storage"]}'
    done = site.run(*plain, *excludes, "--", BIN / "python", "-c", script)
    assert done.returncode == 1 and "on node 127.0.0.1: no_such is not installed" in done.stdout


def test_a_job_too_large_for_the_cluster_says_so(site, training, tmp_path):
    done = site.pzsl("submit", *training, "--out", "run", "--workers", 3, cwd=tmp_path)
    assert done.returncode == 1
    assert "3 worker(s) need 1 CPU(s) each, but 1 node(s) with 2 CPU(s)" in done.stdout
    assert not (tmp_path / "run").exists()


def test_a_killed_sampler_and_a_killed_trainer_change_no_weight(site, training, tmp_path):
    whole, hurt = tmp_path / "whole", tmp_path / "hurt"
    submit, (_, *options) = (
        [word.replace("http://127.0.0.1:8265", site.address) for word in SUBMIT],
        training,
    )
    done = site.run(*submit, *options, "--out", whole)
    assert done.returncode == 0, done.stdout

    spread = "--workers", 2, "--placement", "partitioned"
    job = site.pzsl("submit", "--detach", *training, *spread, "--out", hurt)
    until(lambda: steps_saved(hurt), "the first checkpoint")
    for node in site.nodes:
        for process in node.family():
            with suppress(psutil.Error):
                listening = [s for s in process.net_connections() if s.status == "LISTEN"]
                assert {s.laddr.ip for s in listening} <= {"127.0.0.1", "::ffff:127.0.0.1"}
    site.running("ray::SamplerActor")[0][1].kill()
    killed_at = steps_saved(hurt)
    # Further than samples are fetched ahead, so the new sampler has served.
    until(lambda: steps_saved(hurt) > killed_at + 100, "training to go on")
    site.running("ray::RayTrainWorker")[0][1].kill()
    done = site.pzsl("jobs", "logs", job.stdout.strip(), "--follow")
    assert done.returncode == 0, done.stdout
    assert "Restarting the workers (1 of 5)" in done.stdout and "Traceback" not in done.stdout
    first, second = starts(hurt)
    assert first["versions"]["code"] == versions()["code"]
    assert first["step"] == 0 < second["step"] < STEPS
    torch.testing.assert_close(weights(hurt), weights(whole), rtol=0, atol=0)
    assert curve(hurt) == curve(whole) and len(curve(whole)) == STEPS // 10

    files = [*tmp_path.rglob("*"), *site.folder.glob("ray/session_latest/logs/**/*")]
    secret = site.token.encode()
    assert not [file for file in files if file.is_file() and secret in file.read_bytes()]
    assert site.token not in done.stdout + done.stderr


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_gpu_that_torch_cannot_use_is_named(site, training, tmp_path):
    done = site.pzsl("submit", *training, "--out", tmp_path / "run", "--gpus", 1)
    assert done.returncode == 1 and "on 127.0.0.1: torch cannot use the GPU" in done.stdout
