#!/usr/bin/env python3
"""A bot to start from. It plays any game that lists its moves, wherever its flags say.

    referee play "python3 examples/bot.py" minimax --protocol json --rules othello  # on stdin
    python3 examples/bot.py --name alice                                            # connected to `referee serve`
    python3 examples/bot.py --listen 127.0.0.1:6000                                 # as an endpoint

To make it your own, change choose_move. It needs the `referee` package: see docs/reference/python.md.
"""

import random

import referee


def choose_move(turn: referee.Turn) -> str:
    """Plays at random. Our view of the game is in turn.board and turn.observation."""
    if not turn.legal_moves:
        raise NotImplementedError(f"{turn.rules} does not list its moves: write one from turn.observation")
    return random.choice(turn.legal_moves)


if __name__ == "__main__":
    referee.run(choose_move)
