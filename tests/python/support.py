"""Runs the real binary and the examples."""

import contextlib
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
REFEREE = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug" / "referee"
STARTER = shlex.join([sys.executable, str(EXAMPLES / "starter_bot.py")])


def run(*command, stdin=""):
    """The stdout of a command that must succeed."""
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=100)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextlib.contextmanager
def serving(*flags):
    """Runs `referee serve` on a free port, and yields its HOST:PORT."""
    command = [REFEREE, "serve", "--listen", "127.0.0.1:0", "--no-web", "--shutdown-grace", "0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            announcement = server.stdout.readline()
            address = re.match(r"listening on http://(\S+)", announcement)
            assert address, f"the server printed {announcement!r}"
            yield address[1]
        finally:
            server.terminate()
