"""What a command can tell of the Ray job that it runs in, without importing Ray."""

import os
from pathlib import Path

from graphstore.errors import InputError


def job_config() -> str | None:
    """The job's settings as JSON, or None outside a job."""
    return os.environ.get("RAY_JOB_CONFIG_JSON_ENV_VAR")


def check_lasts(path: str | Path) -> None:
    """Ray deletes the folder that a job starts in, with whatever was written there."""
    if "://" not in str(path) and "working_dir_files" in Path(path).resolve().parts:
        raise InputError(
            f"{path}: is in the job's own folder, which Ray deletes; "
            "give an absolute path on storage that the nodes share"
        )
