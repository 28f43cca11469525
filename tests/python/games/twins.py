"""Games that are written twice, here and as the scripts beside this file, to show that both are called alike."""

import sys

from referee.rules import Rules


class Race(Rules):
    """Sides go round in order, with passes and extra moves."""

    sides = {"min": 1, "max": 4}  # noqa: RUF012
    max_plies = 60

    def start(self, params, sides):
        return {"log": "", "at": dict.fromkeys(sides, 0), "total": 0}

    def moves(self, state, side):
        return [] if state["total"] % 7 == 3 and side == "O" else ["1", "2", "again"]

    def play(self, state, side, move):
        step = 1 if move == "again" else int(move)
        state["at"][side] += step
        state["total"] += step
        state["log"] += side + move
        return "again" if move == "again" else None

    def leave(self, state, side):
        state["log"] += side + "left"
        state["at"][side] = -99

    def result(self, state, side):
        winners = sorted(side for side, at in state["at"].items() if at >= 9)
        return {"winner": winners[0], "why": f"{side} was next"} if winners else None

    def view(self, state):
        return {"text": state["log"], "scores": state["at"]}


class Bids(Rules):
    """Sides move at once, in secret, and a leaver takes one of the moves away."""

    sides = 4
    hidden = True
    max_plies = 60

    def start(self, params, sides):
        return {"log": "", "in": list(sides), "sum": dict.fromkeys(sides, 0), "round": 0}

    def turn(self, state):
        return state["in"]

    def moves(self, state):
        return [str(bid) for bid in range(1, len(state["in"]) + 1)]

    def announce(self, state, side, move):
        return "high" if int(move) > 2 else None

    def play(self, state, side, move):
        state["sum"][side] += int(move)
        state["log"] += side + move

    def resolve(self, state):
        state["round"] += 1
        state["log"] += "."

    def leave(self, state, side):
        state["in"].remove(side)
        state["log"] += side + "left"

    def observe(self, state, side):
        return {"sum": state["sum"][side]}

    def point_range(self):
        return {"min": 0, "max": 20}

    def result(self, state):
        return state["round"] == 5 and {"points": state["sum"]}

    def view(self, state, side):
        return {"text": state["log"] + (side or "")}


{"race": Race, "bids": Bids}[sys.argv[1]]().run()
