#!/usr/bin/env python3
"""An endpoint bot: a gRPC server that the referee calls for each move.

    pip install grpcio grpcio-tools
    python3 examples/endpoint_bot.py [HOST:PORT]

Name it in the file that you give to `referee serve --config`:

    [bots.carol]
    address = "http://127.0.0.1:6000"

To make it your own, change ChooseMove.
"""

import argparse
import contextlib
import random
from concurrent.futures import ThreadPoolExecutor

import grpc

from referee_api import pb, rpc


class Player(rpc.PlayerServiceServicer):
    def ChooseMove(self, request: pb.ChooseMoveRequest, context: grpc.ServicerContext) -> pb.ChooseMoveResponse:  # noqa: N802
        """Calls for different games come at the same time. An exception here loses that game."""
        if not request.turn.legal_moves:
            context.abort(grpc.StatusCode.UNIMPLEMENTED, f"this bot cannot write the free text of {request.turn.rules}")
        return pb.ChooseMoveResponse(move=random.choice(request.turn.legal_moves))


def main() -> None:
    parser = argparse.ArgumentParser(description="Serves random moves to a referee.")
    parser.add_argument("address", nargs="?", default="127.0.0.1:6000", help="default: %(default)s")
    address = parser.parse_args().address
    # By default a second copy would silently share the port, and take some of the calls.
    server = grpc.server(ThreadPoolExecutor(), options=[("grpc.so_reuseport", 0)])
    rpc.add_PlayerServiceServicer_to_server(Player(), server)
    port = server.add_insecure_port(address)
    server.start()
    print(f"listening on http://{address.rpartition(':')[0]}:{port}", flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()
