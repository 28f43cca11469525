#!/usr/bin/env python3
"""Runs a labelled round between a server's bots, and prints the scores.

Install the `referee` package with its `grpc` extra, start `referee serve`, and then:

    python3 examples/orchestrator.py random minimax [--games N] [--server URL]

If the server has API keys, set REFEREE_API_KEY to one that may create games.
"""

import argparse
import itertools
import sys
import uuid

import referee


def play_round(client: referee.Client, bots: list[str], games: int) -> dict[str, float]:
    pairings = list(itertools.permutations(bots, 2)) * games
    labels = {"round": str(uuid.uuid4())}
    print(f"{len(pairings)} games, labelled round={labels['round']}")
    created = [client.create_game(*pairing, timeout=30, labels=labels) for pairing in pairings]

    scores = dict.fromkeys(bots, 0.0)
    for new_game in created:
        game = client.wait(new_game.id)
        for seat in (game.player1, game.player2):
            if game.outcome.draw:
                scores[seat.bot] += 0.5
            elif game.outcome.winner == seat.side:
                scores[seat.bot] += 1
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description="Plays each bot against each other, as X and as O.")
    parser.add_argument("bots", nargs="+", help="two or more of the names that `referee bots` lists")
    parser.add_argument("--games", type=int, default=5, help="for each pair and colour; default: %(default)s")
    parser.add_argument("--server", help="default: $REFEREE_SERVER, or 127.0.0.1:50051")
    arguments = parser.parse_args()
    bots = list(dict.fromkeys(arguments.bots))
    if len(bots) < 2:
        parser.error("name at least two different bots")
    try:
        with referee.Client(arguments.server) as client:
            scores = play_round(client, bots, arguments.games)
    except referee.Error as error:
        sys.exit(str(error))
    for name, score in sorted(scores.items(), key=lambda entry: -entry[1]):
        print(f"{score:7.1f} {name}")


if __name__ == "__main__":
    main()
