"""A game for one to eight, in which each side names a number twice."""

from referee.rules import Rules


class Counting(Rules):
    sides = {"min": 1, "max": 8}  # noqa: RUF012

    def start(self, params, sides):
        return {side: [] for side in sides}

    def moves(self):
        return ["1", "2", "3"]

    def play(self, state, side, move):
        state[side].append(int(move))

    def result(self, state):
        if all(len(numbers) == 2 for numbers in state.values()):
            return {"points": {side: sum(numbers) for side, numbers in state.items()}}
        return None

    def view(self, state):
        return {"scores": {side: sum(numbers) for side, numbers in state.items()}}


Counting().run()
