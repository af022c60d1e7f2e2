import socket
import sys

try:
    from pzsl.cli import main

    main()
except ModuleNotFoundError as error:
    # A job brings pzsl to a node, but not what pzsl needs.
    sys.exit(
        f"error: {error.name} is not installed on {socket.gethostname()}; "
        "install pzsl's dependencies there, or list them under `pip` in --runtime-env"
    )
