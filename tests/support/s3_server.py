"""A real S3 server: SeaweedFS, at one address and with no outbound connection."""

import json
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


@contextmanager
def s3_server(folder, host="127.0.0.1"):
    """Yields the environment variables that lead to it."""
    user = {"name": "test", "credentials": [{"accessKey": "test", "secretKey": "test"}]}
    actions = {"actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user | actions]}))
    names = [
        f"{s}.port{kind}" for s in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = ["weed", "server", "-s3", f"-dir={folder}", f"-s3.config={folder}/s3.json"]
    command += [f"-ip={host}", f"-ip.bind={host}", "-master.telemetry=false"]
    command += ["-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64", "-master.peers=none"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            deadline = time.monotonic() + 90
            while True:
                try:
                    socket.create_connection((host, ports["s3.port"]), 1).close()
                    break
                except OSError:
                    assert time.monotonic() < deadline, (folder / "log").read_text()
                    time.sleep(0.2)
            yield {
                "AWS_ENDPOINT_URL": f"http://{host}:{ports['s3.port']}",
                "AWS_ACCESS_KEY_ID": "test",
                "AWS_SECRET_ACCESS_KEY": "test",
                "AWS_DEFAULT_REGION": "us-east-1",
                "AWS_EC2_METADATA_DISABLED": "true",
            }
        finally:
            server.kill()
