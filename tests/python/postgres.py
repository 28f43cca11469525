"""Runs a PostgreSQL server of its own for a test. Its programs must be on the PATH."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile


@contextlib.contextmanager
def database():
    """Yields the URL of an empty database."""
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]

    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(*command):
            subprocess.run([*command, "--pgdata=data"], cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--auth=trust", "--username=referee", "--encoding=UTF8", "--locale=C")
        settings = f"-c port={port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", "--options", settings)
        try:
            yield f"postgres://referee@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
