#!/usr/bin/env python3
"""A connected bot with a command line of its own: it plays all its games on one `Play` stream.

Install the `referee` package with its `grpc` extra, start `referee serve`, and then:

    python3 examples/play_bot.py alice [--server URL]

If the server has API keys, set REFEREE_API_KEY.
"""

import argparse
import logging
import random
import sys

import referee


def choose_move(turn: referee.Turn) -> str:
    """Each game calls this from a thread of its own. An exception loses only that game."""
    return random.choice(turn.legal_moves)


def main() -> None:
    parser = argparse.ArgumentParser(description="Plays random moves as a bot of a running `referee serve`.")
    parser.add_argument("name", help="what games will name the bot by")
    parser.add_argument("--server", help="default: $REFEREE_SERVER, or 127.0.0.1:50051")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s", stream=sys.stdout)
    try:
        referee.connect(choose_move, arguments.name, server=arguments.server, concurrency=16)
    except referee.Error as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
