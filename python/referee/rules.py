"""Write a game's rules as one class, and run it with `--rules-command`. See docs/reference/rules-programs.md."""

from __future__ import annotations

import ctypes
import json
import os
import sys
import traceback
from collections.abc import Mapping, Sequence
from typing import Any

from ._rules_server import RulesServer
from ._stdio import take_stdout

__all__ = ["Rules"]


class Rules:
    """A game's rules. One instance serves every game, so keep all that a game must remember in its state.

    A subclass defines the functions of a script (docs/reference/scripts.md), as methods:

        start(params, sides)          returns the state, which may be any object
        moves(state, side)            or check(state, side, move), with suggest(state, side)
        play(state, side, move)
        result(state, side)
        view(state, side)

    It may add turn, resolve, leave, observe, announce, point_range, worth and points. A method may leave out
    arguments at the end that it does not need. With `chance = True`, start, play, resolve and leave draw from the
    `random` module, which is seeded for each call.
    """

    name: str = ""
    """The default is the class's name, in lower case."""
    title: str | None = None
    description: str | None = None
    max_plies: int = 10_000
    sides: int | Mapping[str, int] = 2
    chance: bool = False
    hidden: bool = False
    parameters: Sequence[Mapping[str, Any]] = ()
    side_names: Mapping[str, str] | None = None
    side_colours: Mapping[str, str] | None = None
    board_style: str | None = None
    board_colour: str | None = None
    simultaneous: bool | None = None
    """Whether `turn` ever names several sides. If None, the referee finds out from sample games."""
    gives_points: bool | None = None
    """Likewise for whether `result` gives points."""
    timeout_seconds: int = 10
    """How long one call of the referee's may take, up to 600."""
    can_copy_state: bool = True
    """Whether `copy.deepcopy` works on a state. `minimax` needs that."""

    def run(self) -> None:
        """Answer the referee on stdin and stdout, until it closes stdin."""
        replies = take_stdout()
        server = RulesServer(self)
        libc = ctypes.CDLL(None)
        for line in sys.stdin.buffer:
            request = json.loads(line)
            try:
                reply = _encode({**server.answer(request), "id": request["id"]})
            except Exception as error:
                reply = _encode({"error": _describe(error), "id": request["id"]})
            # What was printed must not come out later, in the error message of another game.
            sys.stderr.flush()
            libc.fflush(None)
            replies.write(reply + "\n")
            replies.flush()


def _to_plain(value: Any) -> Any:
    """Convert what JSON has no form for, such as a NumPy array, a range or a mapping of another type."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, (set, frozenset)):
        return sorted(value)
    if isinstance(value, Sequence) and not isinstance(value, (bytes, bytearray)):
        return list(value)
    raise TypeError(f"the rules returned a {type(value).__name__}, which JSON cannot hold")


_encode = json.JSONEncoder(allow_nan=False, default=_to_plain, separators=(",", ":")).encode


def _describe(error: Exception) -> str:
    """Give the error, and the last line of the author's own code that led to it."""
    problem = f"{type(error).__name__}: {error}"
    libraries = (os.path.dirname(__file__), os.path.dirname(os.__file__), "<")
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith(libraries):
            return f"{os.path.basename(frame.filename)}:{frame.lineno}: {problem}"
    return problem
