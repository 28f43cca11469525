"""A bot for the package's tests. It logs its turns to $TURNS, and files in its folder say how it misbehaves."""

import json
import os
import time
import zlib
from pathlib import Path

import referee

FLEET = "d2-d6 d7-g7 g3-i3 h8-h10 f1-g1"

print("a stray line while importing")


def choose_move(turn):
    print("a stray line", flush=True)
    os.write(1, b"a stray line from C\n")
    with open(os.environ.get("TURNS", "turns"), "a") as log:
        log.write(json.dumps(turn._asdict()) + "\n")
    if Path(f"raise in {turn.rules}").exists():
        raise KeyError("no such point")
    if Path(f"ramble in {turn.rules}").exists():
        return "a" * 2_000_000
    while Path(f"wait in {turn.rules}").exists():
        time.sleep(0.01)
    if turn.legal_moves:
        return turn.legal_moves[zlib.crc32(str(turn.ply).encode()) % len(turn.legal_moves)]
    shot = sum(move.side == turn.side for move in turn.history) - 1
    return FLEET if shot < 0 else f"{'abcdefghij'[shot % 10]}{shot // 10 + 1}"


referee.run(choose_move)
