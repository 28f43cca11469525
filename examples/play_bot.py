#!/usr/bin/env python3
"""A connected bot: it plays all its games on one `Play` stream, and reconnects if that breaks.

Start `referee serve`, then:

    pip install grpcio grpcio-tools
    REFEREE_BOT_SECRET=something-private python3 examples/play_bot.py alice [--server HOST:PORT]

If the server has API keys, set REFEREE_API_KEY in place of the secret. To make it your own, change choose_move.
"""

import argparse
import contextlib
import os
import queue
import random
import sys
import time
import uuid

import grpc

from referee_api import is_temporary, key_header, open_channel, pb, rpc


def choose_move(turn: pb.Turn) -> str:
    """Other games' clocks run meanwhile: if this is slow, lower the capacity or use threads."""
    return random.choice(turn.legal_moves)


def play(referee: rpc.RefereeServiceStub, hello: pb.Hello) -> None:
    """Plays until the stream ends. It keeps no state, since the next stream gets the pending turns again."""
    outbox: queue.SimpleQueue[pb.PlayRequest | None] = queue.SimpleQueue()
    outbox.put(pb.PlayRequest(hello=hello))
    try:
        for update in referee.Play(iter(outbox.get, None), metadata=key_header()):
            match update.WhichOneof("update"):
                case "welcome":
                    print(f"connected as {hello.name}", flush=True)
                case "turn":
                    move = pb.BotMove(game_id=update.turn.game_id, ply=update.turn.ply, move=choose_move(update.turn))
                    outbox.put(pb.PlayRequest(move=move))
                case "rejection":
                    print(f"{update.rejection.reason}: {update.rejection.message}", file=sys.stderr)
                case "game_over":
                    print(update.game_over.outcome.message, flush=True)
    finally:
        outbox.put(None)


def main() -> None:
    parser = argparse.ArgumentParser(description="Plays random moves as a bot of a running `referee serve`.")
    parser.add_argument("name", help="what games will name the bot by")
    parser.add_argument("--server", default="127.0.0.1:50051", help="default: %(default)s")
    arguments = parser.parse_args()
    hello = pb.Hello(
        name=arguments.name,
        secret=os.environ.get("REFEREE_BOT_SECRET", ""),
        capacity=16,
        takes_opening=True,
        # With no rules named, it is given only classic games. Add rules=["leduc"] or all_kinds=True for others.
        # Lets a new stream replace one that the server does not yet know to be broken.
        instance_id=str(uuid.uuid4()),
    )
    last_warning_time = 0.0
    with open_channel(arguments.server) as channel:
        while True:
            try:
                play(rpc.RefereeServiceStub(channel), hello)
            except grpc.RpcError as error:
                # ABORTED: the hello of an earlier, broken stream came late, and replaced this one.
                if not is_temporary(error) and error.code() != grpc.StatusCode.ABORTED:
                    sys.exit(f"{error.code().name}: {error.details()}")
                if time.time() - last_warning_time > 10:
                    print(f"not connected, and will keep trying: {error.details()}", file=sys.stderr)
                    last_warning_time = time.time()
            time.sleep(0.1)


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()
