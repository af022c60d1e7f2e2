"""The files under deploy/, as far as they can be checked with no cloud and no Kubernetes."""

import copy
import shlex
import tomllib
from pathlib import Path

import jsonschema
import kubernetes_validate
import pytest
import ray
import typer
import yaml
from ray.autoscaler._private.util import validate_config

from pzsl.cli import app

ROOT = Path(__file__).parents[2]
JOB = yaml.safe_load((ROOT / "deploy/rayjob.yaml").read_text())["spec"]


def test_the_vm_config_meets_rays_schema():
    config = yaml.safe_load((ROOT / "deploy/aws.yaml").read_text())
    validate_config(copy.deepcopy(config))
    with pytest.raises(jsonschema.ValidationError):
        validate_config(config | {"max_worker": 1})


def test_the_ray_jobs_pods_meet_the_kubernetes_schema():
    cluster = JOB["rayClusterSpec"]
    version = kubernetes_validate.utils.latest_version()
    for group in cluster["headGroupSpec"], *cluster["workerGroupSpecs"]:
        pod = {"apiVersion": "v1", "kind": "Pod", **group["template"]}
        kubernetes_validate.validate(pod, version, strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(pod | {"spec": {"container": []}}, version, strict=True)
    assert cluster["rayVersion"].split(".")[:2] == ray.__version__.split(".")[:2]


def test_the_ray_jobs_command_parses():
    _, name, *arguments = shlex.split(JOB["entrypoint"])
    options = typer.main.get_command(app).commands[name].make_context(name, arguments).params
    assert options["workers"] == JOB["rayClusterSpec"]["workerGroupSpecs"][0]["replicas"]


def test_the_image_gets_all_that_the_wheel_is_made_of():
    lines = map(str.split, (ROOT / "deploy/Dockerfile").read_text().splitlines())
    copied = {source for line in lines if line[:1] == ["COPY"] for source in line[1:-1]}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert copied == {"pyproject.toml", project["project"]["readme"], *packages}
