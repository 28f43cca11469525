"""Runs a bot wherever its command line says."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Sequence

from ._bot import Bot
from ._json_protocol import WrongProtocolError, answer_turns
from ._stdio import take_stdout


def buffer_early_prints() -> None:
    """In a process that the referee started as a bot, undo PYTHONUNBUFFERED, which many images set.

    What the bot prints as it loads then stays in the buffer, until `run` sends it to stderr.
    """
    if "REFEREE_RULES" in os.environ and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(write_through=False)


def run(bot: Bot, args: Sequence[str] | None = None) -> None:
    """Play on stdin and stdout, on a server with `--name NAME`, or as an endpoint with `--listen HOST:PORT`.

    `args` defaults to the program's own arguments; `--help` lists the flags. On stdin, whatever the bot prints goes
    to stderr.
    """
    if args is None:
        args = sys.argv[1:]
    if args:
        # Imported here, so that a bot on stdin starts quickly.
        from ._flags import run_on_network

        run_on_network(bot, args)
        return
    if sys.stdin.isatty():
        print("Waiting for turns on stdin. Start this bot with `referee play`, or see --help.", file=sys.stderr)
    try:
        with take_stdout() as moves:
            answer_turns(bot, sys.stdin.buffer, moves)
    except WrongProtocolError as error:
        sys.exit(str(error))
