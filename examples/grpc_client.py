#!/usr/bin/env python3
"""Two remote players finish a game, while a watcher keeps hanging up and resuming.

This is plain gRPC, compiled from the proto file, as a client in any language would be. In Python, `referee.Client`
does the same with retries: see docs/reference/python.md.

Start `referee serve`, then:

    pip install grpcio grpcio-tools
    python3 examples/grpc_client.py [HOST:PORT]
"""

import argparse
import random
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import grpc

if TYPE_CHECKING:
    from referee.v1 import referee_pb2 as pb
    from referee.v1 import referee_pb2_grpc as rpc
else:
    # grpcio looks for proto files on the module path.
    sys.path.append(str(Path(__file__).resolve().parent.parent / "proto"))
    pb, rpc = grpc.protos_and_services("referee/v1/referee.proto")

EVENTS_PER_STREAM = 4


def create_game(referee: rpc.RefereeServiceStub) -> pb.CreateGameResponse:
    # The request id makes the call safe to retry.
    request = pb.CreateGameRequest(
        request_id=str(uuid.uuid4()), player1=pb.Player(name="alice"), player2=pb.Player(name="bob")
    )
    request.time_control.move_timeout.FromTimedelta(timedelta(seconds=30))
    # No clock starts until both players are watching with their tokens.
    request.join_timeout.FromTimedelta(timedelta(seconds=30))
    return referee.CreateGame(request)


def play(referee: rpc.RefereeServiceStub, game_id: str, token: str) -> None:
    """Answers each turn with a random move. The stream ends when the game does."""
    for update in referee.WatchGame(pb.WatchGameRequest(game_id=game_id, seat_token=token)):
        if update.HasField("turn"):
            move = random.choice(update.turn.legal_moves)
            # The ply makes the move safe to retry.
            request = pb.SubmitMoveRequest(game_id=game_id, seat_token=token, move=move, ply=update.turn.ply)
            referee.SubmitMove(request)


def watch(referee: rpc.RefereeServiceStub, game_id: str) -> None:
    """Prints each event once, although it hangs up after every few."""
    last_seen = 0
    while True:
        stream = referee.WatchGame(pb.WatchGameRequest(game_id=game_id, after_sequence=last_seen))
        for update in stream:
            if not update.HasField("event"):
                continue
            event = update.event
            print(event.sequence, describe(event))
            last_seen = event.sequence
            if last_seen % EVENTS_PER_STREAM == 0:
                break
        else:  # The stream ended by itself, so the game is over.
            return
        stream.cancel()
        print(f"-- hung up; resuming after {last_seen}")


def describe(event: pb.GameEvent) -> str:
    match event.WhichOneof("kind"):
        case "game_created":
            return f"game_created {event.game_id}"
        case "move_played":
            return f"move_played {event.move_played.move.notation}"
        case "game_finished":
            return f"game_finished {event.game_finished.outcome.message}"
        case kind:
            return str(kind)


def main() -> None:
    parser = argparse.ArgumentParser(description="Plays and watches one game on a running `referee serve`.")
    parser.add_argument("address", nargs="?", default="127.0.0.1:50051", help="default: %(default)s")
    # The channel closes first, which ends the players' streams if the watcher is interrupted.
    with ThreadPoolExecutor() as pool, grpc.insecure_channel(parser.parse_args().address) as channel:
        referee = rpc.RefereeServiceStub(channel)
        created = create_game(referee)
        tokens = [created.player1_token, created.player2_token]
        players = [pool.submit(play, referee, created.game.id, token) for token in tokens]
        watch(referee, created.game.id)
        for player in players:
            player.result()


if __name__ == "__main__":
    try:
        main()
    except grpc.RpcError as error:
        sys.exit(f"{error.code().name}: {error.details()}")
