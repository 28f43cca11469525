"""Calls a bot's function, in the same way wherever it plays."""

from __future__ import annotations

from typing import Callable

from ._turn import Turn

Bot = Callable[[Turn], str]

# No game takes a longer move, and a message that is over the server's limit would end a stream with all its games.
MAX_MOVE_BYTES = 4096


def choose_move(bot: Bot, turn: Turn) -> str:
    """Return the bot's move. Raise if it could not be sent as one line, since the bot would wait out its clock."""
    move: object = bot(turn)
    if not isinstance(move, str):
        raise TypeError(f"a bot must return its move as a str, and this one returned {move!r:.100}")
    move = move.strip()
    if not move or "\n" in move:
        raise ValueError(f"a move must be one line of text, and the bot returned {move!r:.100}")
    # Encoding also raises for a lone surrogate.
    if len(move.encode()) > MAX_MOVE_BYTES:
        raise ValueError(f"a move has at most {MAX_MOVE_BYTES} bytes, and the bot returned more: {move!r:.100}")
    return move
