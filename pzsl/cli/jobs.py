"""`pzsl submit` and `pzsl jobs ...`"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from pzsl.cli.options import AsJson
from pzsl.tables import printable

if TYPE_CHECKING:
    from cluster.jobs import Jobs

app = Typer(help="See and stop submitted jobs.", no_args_is_help=True)

Dashboard = Annotated[
    str | None,
    Option(
        "--address",
        help="The cluster's dashboard. [default: $RAY_ADDRESS, else http://127.0.0.1:8265]",
    ),
]


def submit(
    command: Annotated[
        list[str], Argument(help="After --: a pzsl command, or `python SCRIPT` and its arguments.")
    ],
    address: Dashboard = None,
    detach: Annotated[bool, Option("--detach", help="Print the job's id and return.")] = False,
    name: Annotated[str | None, Option(help="The job's id.")] = None,
    working_dir: Annotated[
        Path | None, Option(help="Ship this folder, and start the job in its copy.")
    ] = None,
    runtime_env: Annotated[
        Path | None, Option(help="A YAML file of Ray's runtime environment, such as `pip`.")
    ] = None,
) -> None:
    """Run a command on a Ray cluster, follow its log, and exit as it does."""
    import cluster

    if command[0] != "python":
        # -P keeps a checkout in the job's folder from standing in for the shipped code.
        command = ["python", "-P", "-m", "pzsl", *command[command[0] == "pzsl" :]]
    settings = _read_yaml(runtime_env) if runtime_env else None
    jobs = cluster.Jobs(address)
    job = jobs.submit(command, name=name, working_dir=working_dir, runtime_env=settings)
    if detach:
        print(job)
    else:
        _follow(jobs, job)


@app.command("list")
def list_jobs(address: Dashboard = None, as_json: AsJson = False) -> None:
    """Print a line for each job, oldest first."""
    import cluster

    jobs = cluster.Jobs(address).all()
    if as_json:
        print(json.dumps({"jobs": [job._asdict() for job in jobs]}))
    for job in [] if as_json else jobs:
        print(f"{job.id:26}  {job.status:9}  {job.started}  {printable(job.command)}")


@app.command()
def show(job: str, address: Dashboard = None, as_json: AsJson = False) -> None:
    """Print a job's status, exit code, times and command."""
    import cluster

    facts = cluster.Jobs(address).show(job)._asdict()
    lines = (f"{name}: {printable(value)}" for name, value in facts.items() if value is not None)
    print(json.dumps(facts) if as_json else "\n".join(lines))


@app.command()
def logs(
    job: str,
    address: Dashboard = None,
    follow: Annotated[
        bool, Option("--follow", help="Wait for its end, and exit as it does.")
    ] = False,
) -> None:
    """Print a job's log."""
    import cluster

    jobs = cluster.Jobs(address)
    if follow:
        _follow(jobs, job)
    else:
        print(jobs.logs(job), end="")


@app.command()
def stop(job: str, address: Dashboard = None) -> None:
    """Stop a job. Training resumes from its checkpoint when it is submitted again."""
    import cluster

    state = cluster.Jobs(address).stop(job)
    print(f"{job}: {state.status}")
    if state.exit_code is None:
        raise Exit(1)


def _follow(jobs: "Jobs", job: str) -> None:
    from graphstore.progress import note

    note(f"Following {job}; Ctrl-C leaves it running")
    try:
        state = jobs.follow(job, lambda text: print(text, end="", flush=True))
    except KeyboardInterrupt:
        note(f"\n{job} runs on. To end it: pzsl jobs stop {job} --address {jobs.address}")
        raise
    if state.exit_code:
        note(f"{job}: {state.status}" + (f": {state.problem}" if state.problem else ""))
        sys.exit(state.exit_code)


def _read_yaml(file: Path) -> dict[str, Any]:
    import yaml

    from graphstore import InputError
    from graphstore.files import read_settings

    try:
        settings = yaml.safe_load(read_settings(file)) or {}
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{file}, line {mark.line + 1}" if mark else file
        raise InputError(f"{place}: not YAML: {getattr(error, 'problem', error)}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{file}: must map settings, such as `pip`, to their values")
    return settings
