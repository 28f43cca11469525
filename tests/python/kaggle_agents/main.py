"""A deterministic agent for four of Kaggle's environments, which uses what Kaggle's runner allows."""

from kaggle_environments.envs.halite.helpers import Board, ShipAction, ShipyardAction
from kaggle_environments.envs.hungry_geese.hungry_geese import Action, translate
from picking import pick

print("loading")
turns = 0
heading = None


def goose(obs, config, seen):
    global heading
    bodies = {cell for body in obs.geese for cell in body}
    allowed = [way for way in Action if way.opposite() != heading]
    safe = [
        way for way in allowed if translate(obs.geese[obs.index][0], way, config.columns, config.rows) not in bodies
    ]
    heading = pick(safe or allowed, seen)
    return heading.name


def fleet(obs, config, seen):
    me = Board(obs, config).current_player
    for number, ship in enumerate(me.ships):
        ship.next_action = pick([None, None, *ShipAction.moves()], seen, number) if me.shipyards else ShipAction.CONVERT
    if me.shipyards and len(me.ships) < 4:
        me.shipyards[0].next_action = ShipyardAction.SPAWN
    return me.next_actions or None


def agent(obs, config):
    global turns
    turns += 1
    print("thinking")
    seen = [turns, {key: value for key, value in obs.items() if key != "remainingOverageTime"}]
    if "board" in obs:
        return pick([column for column in range(config["columns"]) if obs.board[column] == 0], seen)
    if "geese" in obs:
        return goose(obs, config, seen)
    if "halite" in obs:
        return fleet(obs, config, seen)
    return pick(range(config.signs), seen)


if __name__ == "__main__":
    raise SystemExit("Kaggle does not run this part")
