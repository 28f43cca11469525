#!/usr/bin/env python3
"""Compares ways to play Pig, with no server. It needs the `referee` package: see docs/reference/python.md.

python3 examples/local_games.py
"""

import referee

GAMES = 10


def rolls_up_to(count: int) -> referee.Bot:
    """A bot that stops once it has rolled `count` times in a row."""

    def choose_move(turn: referee.Turn) -> str:
        rolls = [referee.Move(turn.side, "roll")] * count
        return "stop" if turn.history[-count:] == rolls else "roll"

    return choose_move


def main() -> None:
    for count in (1, 5, 12):
        results = [referee.play(rolls_up_to(count), "random", rules="pig", seed=seed) for seed in range(GAMES)]
        wins = sum(result.winner == 0 for result in results)
        print(f"stopping after {count:2} rolls wins {wins} of {GAMES}")


if __name__ == "__main__":
    main()
