#!/usr/bin/env python3
"""An endpoint bot: a gRPC server that the referee calls for each move.

Install the `referee` package with its `grpc` extra, and then:

    python3 examples/endpoint_bot.py [HOST:PORT]

Name it in the file that you give to `referee serve --config`:

    [bots.carol]
    address = "http://127.0.0.1:6000"
"""

import random
import sys

import referee

if __name__ == "__main__":
    referee.serve(lambda turn: random.choice(turn.legal_moves), *sys.argv[1:2])
