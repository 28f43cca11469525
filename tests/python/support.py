"""Runs the real binary and the examples."""

import contextlib
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

from google.protobuf import json_format

from referee import pb

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
REFEREE = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug" / "referee"
JSON_BOT = shlex.join([sys.executable, str(EXAMPLES / "json_bot.py")])
STARTER = shlex.join([sys.executable, str(EXAMPLES / "starter_bot.py")])


def example(name):
    """The command that runs an example."""
    return [sys.executable, EXAMPLES / f"{name}.py"]


def environment(variables):
    """This process's environment, with `variables` as the only settings for the referee."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("REFEREE_")}
    # A debug build on a shared machine is often behind, and must not refuse games for it.
    return inherited | {"REFEREE_MAX_LAG": "1h", "PYTHONPATH": str(ROOT / "python")} | (variables or {})


def attempt(*command, stdin="", env=None):
    """Runs a command that may fail, and returns the completed process."""
    return subprocess.run(command, input=stdin, env=environment(env), capture_output=True, text=True, timeout=100)


def run(*command, stdin="", env=None):
    """The stdout of a command that must succeed."""
    done = attempt(*command, stdin=stdin, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def until(condition, what):
    """Waits for `condition` to give something true, and returns that."""
    deadline = time.monotonic() + 30
    while not (found := condition()):
        assert time.monotonic() < deadline, what
        time.sleep(0.02)
    return found


@contextlib.contextmanager
def running(*command, env=None, stderr=None):
    """Keeps a command running, and yields its stdout."""
    with subprocess.Popen(command, env=environment(env), stdout=subprocess.PIPE, stderr=stderr, text=True) as process:
        try:
            yield process.stdout
        finally:
            process.terminate()


@contextlib.contextmanager
def started(*command, env=None, cwd=None):
    """Yields a command's process, with its stderr in its stdout, and kills it afterwards."""
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=environment(env), cwd=cwd, **output) as process:
        try:
            yield process
        finally:
            process.kill()


def line_with(text, process):
    """Reads a process's output up to the first line that has `text`, and returns that."""
    skipped = ""
    for line in process.stdout:
        if text in line:
            return line
        skipped += line
    raise AssertionError(f"the output ended without {text!r}:\n{skipped}")


@contextlib.contextmanager
def killable_server(*flags, address="127.0.0.1:0"):
    """Runs `referee serve`, yields its HOST:PORT, and ends it with SIGKILL."""
    command = [REFEREE, "serve", "--listen", address, "--no-web", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, env=environment(None), **pipes) as server:
        try:
            yield line_with("listening on", server).split()[2].partition("://")[2]
        finally:
            server.kill()


@contextlib.contextmanager
def listening(*command, env=None):
    """Keeps a server running, and yields the HOST:PORT that it announces."""
    with running(*command, env=env) as output:
        announcement = output.readline()
        address = re.match(r"listening on https?://(\S+)", announcement)
        assert address, f"the server printed {announcement!r}"
        yield address[1]


def serving(*flags, env=None):
    """Runs `referee serve` on a free port, and yields its HOST:PORT."""
    return listening(REFEREE, "serve", "--listen", "127.0.0.1:0", "--no-web", "--shutdown-grace", "0", *flags, env=env)


def play(*arguments, env=None):
    """The game that `referee play` plays."""
    return json_format.Parse(run(REFEREE, "play", *arguments, "--timeout", "60s", "--json", env=env), pb.Game())
