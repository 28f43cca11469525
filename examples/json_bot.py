#!/usr/bin/env python3
"""A bot with no dependencies. It plays any game that lists its moves, since the referee sends it those and the board.

    referee play "python3 examples/json_bot.py" minimax --protocol json --rules othello
    referee play "python3 examples/json_bot.py" human random --rules leduc

To make it your own, change choose_move. Stdout is for moves; print anything else to stderr.
"""

import json
import random
import sys
from typing import Any


def choose_move(turn: dict[str, Any]) -> str:
    """Plays at random. Our view is in turn["board"] and turn["observation"]; see docs/reference/bots.md for more."""
    legal_moves: list[str] | None = turn["legal_moves"]
    if legal_moves is None:
        sys.exit(f"{turn['rules']} does not list its moves: change choose_move to write one from turn['observation']")
    return random.choice(legal_moves)


def main() -> None:
    # The referee closes our input when the game is over.
    for line in sys.stdin:
        move = choose_move(json.loads(line))
        # Without the flush, the move would stay in Python's buffer until time ran out.
        print(move, flush=True)


if __name__ == "__main__":
    main()
