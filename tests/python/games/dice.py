"""A game for the tests of rules programs. Each side bids on a hidden die, or makes the program fail."""

import os
import random
import sys
import time
from pathlib import Path

from referee.rules import Rules

FAULTS = ["raise", "exit", "hang", "junk", "flood", "bad-view"]


class Dice(Rules):
    chance = True
    hidden = True
    gives_points = True
    parameters = ({"key": "plies", "min": 1, "max": 20_000, "default": 6},)
    max_plies = 30_000
    timeout_seconds = 5

    def start(self, params, sides):
        print("a stray line")
        return {"plies": params["plies"], "dice": {side: [] for side in sides}, "fault": None}

    def check(self, state, side, move):
        return None if move in ["roll", *FAULTS] else "say roll"

    def suggest(self, state, side):
        return "roll"

    def play(self, state, side, move):
        print(f"{side} plays {move}", file=sys.stderr)
        if move == "raise":
            raise ValueError("no such die")
        if move == "exit":
            os._exit(3)
        if move == "hang":
            Path("hung").touch()
            time.sleep(600)
        if move in ("junk", "flood"):
            # File descriptor 3 is the real stdout.
            os.write(3, b"not json\n" if move == "junk" else b"x" * (9 << 20))
        state["fault"] = move
        state["plies"] -= 1
        # The file stands for an edit of the program.
        faces = 1 if Path("loaded").exists() else 1_000_000
        state["dice"][side].append(random.randint(1, faces))

    def point_range(self, params):
        return {"min": 0, "max": 1_000_000 * params["plies"]}

    def result(self, state):
        return state["plies"] == 0 and {"points": {side: sum(dice) for side, dice in state["dice"].items()}}

    def observe(self, state, side):
        return {"pid": os.getpid(), "has_key": "REFEREE_API_KEYS" in os.environ} if Path("pids").exists() else None

    def view(self, state, side):
        if state["fault"] == "bad-view":
            return {"rows": ["?"]}
        return {"text": f"your last die: {state['dice'][side][-1:]}" if side else f"{state['plies']} plies left"}


Dice().run()
