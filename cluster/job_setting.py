"""What a command can tell of the Ray job that it runs in, without importing Ray."""

import os
import re
from pathlib import Path

from graphstore.errors import InputError

_RAYS_OWN = r"/session_[\d_-]+/(runtime_resources|artifacts)/"
JOB_CONFIG = "RAY_JOB_CONFIG_JSON_ENV_VAR"


def job_config() -> str | None:
    """The job's settings as JSON, or None outside a job."""
    return os.environ.get(JOB_CONFIG)


def check_lasts(path: str | Path) -> None:
    """Ray deletes the folders that jobs and ranks start in, with whatever was written there."""
    if "://" not in str(path) and re.search(_RAYS_OWN, str(Path(path).resolve())):
        raise InputError(
            f"{path}: is in the job's own folder, which Ray deletes; "
            "give an absolute path on storage that the nodes share"
        )
