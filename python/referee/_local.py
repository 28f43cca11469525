"""Plays one game on this machine, by running `referee play`."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ._bot import Bot
from ._errors import Error
from ._function_player import FunctionPlayer
from ._result import Result, result_of

if TYPE_CHECKING:
    Command = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

# What `--set` calls the first player, the second and so on.
PREFIXES = "abcdefgh"


def play(
    *players: Bot | Command,
    rules: str | os.PathLike[str] | None = None,
    rules_command: Command | None = None,
    timeout: float | None = None,
    clock: float | None = None,
    increment: float = 0,
    start_position: str | None = None,
    opening: Sequence[str] = (),
    seed: int | None = None,
    random_assignment: bool = False,
    protocol: str | None = None,
    flags: Sequence[str] = (),
) -> Result:
    """Play one game, and return its result. Raise `Error` if it cannot be played.

    Args:
        players: X, O, A and so on. Each is a function, "random", "minimax", or a command: a string, a list of
            words or a program's path. A function runs in a thread of this process; if it loses on time, it is left
            to finish.
        rules: A spec such as "gomoku:size=9", or a script's path. The default is tic-tac-toe.
        rules_command: A program that runs the rules. `rules` may then give its parameters.
        timeout: Seconds for each move. The default is 5, unless there is a `clock`.
        clock: Each side's seconds for the whole game, to which each move adds `increment`.
        start_position: For chess, the position in FEN that `opening`, or else play, starts from.
        opening: Moves that are on the board before play starts.
        seed: Fixes the dice, the cards, the built-in bots' choices and `random_assignment`.
        random_assignment: Draw who plays which side.
        protocol: What the commands speak. The default is "uci" in chess, "gtp" in Go, "cs4341" in another classic
            game, and otherwise "json". A function needs none.
        flags: Further flags of `referee play`, such as "--sandbox".
    """
    if not 1 <= len(players) <= len(PREFIXES):
        raise Error(f"a game has 1 to {len(PREFIXES)} players, not {len(players)}")
    if increment and clock is None:
        raise Error("an increment needs a clock")
    if isinstance(opening, str):
        opening = [opening]
    values = {
        "rules": None if rules is None else os.fspath(rules),
        "rules-command": None if rules_command is None else _as_command(rules_command),
        "timeout": timeout,
        "clock": None if clock is None else f"{clock:f}+{increment:f}",
        "opening": "".join(f"{move};" for move in opening) or None,
        "seed": seed,
        "protocol": protocol,
    }
    # A position goes in the first --opening.
    arguments = [f"--opening={start_position}"] if start_position else []
    arguments += [f"--{flag}={value}" for flag, value in values.items() if value is not None]
    if random_assignment:
        arguments.append("--random-assignment")
    arguments += shlex.split(flags) if isinstance(flags, str) else flags

    commands = []
    functions = {}
    with contextlib.ExitStack() as stack:
        for index, player in enumerate(players):
            if callable(player):
                function = functions[index] = stack.enter_context(contextlib.closing(FunctionPlayer(player)))
                commands.append(function.command)
                settings = [f"name={function.name}", "protocol=json", "sandbox=false"]
                arguments += [f"--set={PREFIXES[index]}.{setting}" for setting in settings]
            else:
                commands.append(_as_command(player))
        result = _run([*arguments, "--", *commands])
    return replace(result, message=_explain(result, functions))


def _as_command(command: Command) -> str:
    if isinstance(command, str):
        return command
    if isinstance(command, os.PathLike):
        # Absolute, since a bare name would be looked for on the PATH.
        return shlex.quote(os.path.abspath(command))
    try:
        return shlex.join(os.fspath(word) for word in command)
    except TypeError:
        raise TypeError(f"{command!r:.100} is no command: give a string, a path or a list of words") from None


def _run(arguments: list[str]) -> Result:
    command = [_find_binary(), "play", "--json", *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace")
    # A game whose rules failed has a record, although the status is not 0.
    if not done.stdout:
        complaint = done.stderr.strip().replace("error: ", "", 1)
        raise Error(complaint or f"`referee play` ended with status {done.returncode}")
    sys.stderr.write(done.stderr)
    return result_of(json.loads(done.stdout))


def _find_binary() -> str:
    """Prefer the binary that was installed with this package, since its environment need not be on the PATH."""
    library = Path(__file__).resolve().parents[1]
    # Where `pip install --target` puts it, and then where the other schemes do.
    folders = [library / "bin"]
    if library.name in ("site-packages", "dist-packages"):
        folders += [library.parent.parent.parent / "bin", Path(sysconfig.get_path("scripts"))]
    binary = shutil.which("referee", path=os.pathsep.join(map(str, folders))) or shutil.which("referee")
    if binary is None:
        raise Error("the `referee` program is neither beside this package nor on the PATH: install the wheel")
    return binary


def _explain(result: Result, functions: dict[int, FunctionPlayer]) -> str:
    """Put what a function did in place of what the referee saw its stand-in do, and drop the advice for programs."""
    names = [f"{player.name} ({player.side}) " for player in result.players]
    # Each part tells of one player's forfeit, and any advice follows a semicolon.
    parts = re.split(f"; (?={'|'.join(map(re.escape, names))})", result.message)
    for number, part in enumerate(parts):
        for index, function in functions.items():
            before, name, what = part.rpartition(names[index])
            if not name:
                continue
            if what.startswith("ran out of time"):
                parts[number] = before + name + what.partition("; ")[0]
            elif what.startswith("sent "):
                parts[number] = before + name + what.partition("; stdout is for moves")[0]
            elif what.startswith("exited with status 1") and function.failure:
                parts[number] = f"{before}{name}failed: {function.failure.summary}"
    return "; ".join(parts)
