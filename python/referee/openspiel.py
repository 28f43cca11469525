"""OpenSpiel's games as rules: `python3 -m referee.openspiel 'GAME(params)'`. See docs/reference/openspiel-kaggle.md."""

from __future__ import annotations

import argparse
import difflib
import importlib
import json
import random
import sys
from dataclasses import dataclass, field
from typing import Any

from ._bridging import MAX_PLIES, SIDES, UnplayableError, ViewBudget, fit_line, game_name
from .rules import Rules

MAX_MOVE_BYTES = 64
MAX_OBSERVATION_BYTES = 256 * 1024
MIN_PLY_LIMIT = 100_000
"""Some games outlast the length that they declare."""
MAX_UNNUMBERED_MOVES = 1000
"""With more, each move starts with its action's id, since the observation may have no room for `actions`."""
TYPEABLE = str.maketrans({"♠": "s", "♥": "h", "♦": "d", "♣": "c", "←": "<-"})


def name_actions(state: Any, player: int) -> dict[str, int]:
    """The player's legal actions, by their moves. If OpenSpiel's strings will not do, each starts with its id."""
    actions = state.legal_actions(player)
    texts = [" ".join(state.action_to_string(player, action).translate(TYPEABLE).split()) for action in actions]
    usable = {
        text.lower() for text in texts if 0 < len(text) <= MAX_MOVE_BYTES and text.isascii() and text.isprintable()
    }
    if len(usable) == len(actions) <= MAX_UNNUMBERED_MOVES:
        return {text: actions[index] for index, text in enumerate(texts)}
    return {fit_line(f"{action} {texts[index]}", MAX_MOVE_BYTES): action for index, action in enumerate(actions)}


@dataclass
class Position:
    state: Any
    """OpenSpiel's, which is never left at a chance node."""
    legal: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each side to move. Empty once the game is over."""
    chosen: dict[str, int] = field(default_factory=dict)
    plies: int = 0
    views: ViewBudget = field(default_factory=ViewBudget)

    def __deepcopy__(self, memo: object) -> Position:
        return Position(self.state.clone(), self.legal, plies=self.plies)


class OpenSpiel(Rules):
    gives_points = True
    # `bridge_uncontested_bidding` takes seconds to score a deal.
    timeout_seconds = 120

    def __init__(self, spec: str) -> None:
        try:
            self._pyspiel = importlib.import_module("pyspiel")
        except ImportError as error:
            raise UnplayableError(f"{error}; run `pip install open-spiel`") from None
        self._types = {kind.short_name: kind for kind in self._pyspiel.registered_games()}
        try:
            self._load(spec)
        except self._pyspiel.SpielError as error:
            raise UnplayableError(f"OpenSpiel cannot play {spec}: {error}") from None

    def _load(self, spec: str) -> None:
        self._params = self._pyspiel.game_parameters_from_string(spec)
        settings = dict(self._params)
        name = settings.pop("name", "")
        if name not in self._types:
            similar = "".join(f"; is {other} meant?" for other in difflib.get_close_matches(name, self._types, 1))
            raise UnplayableError(f"OpenSpiel has no game named {name!r}{similar}")
        self._game = self._pyspiel.load_game(spec)
        self._type = self._game.get_type()
        players = self._game.num_players()
        if self._type.dynamics.name == "MEAN_FIELD":
            raise UnplayableError(f"{name} is a mean-field game, which has a population in place of players")
        if players > len(SIDES):
            raise UnplayableError(f"{spec} has {players} players, but the limit is {len(SIDES)}")
        self._samples_chance = self._type.chance_mode.name == "SAMPLED_STOCHASTIC"
        if self._samples_chance and self._with_seeds(self._params) == self._params:
            raise UnplayableError(f"{name} takes no seed for its draws, so its games could not be replayed")

        self.name = game_name("openspiel", name, settings)
        self.title = fit_line(self._type.long_name, 64)
        self.description = fit_line(f"OpenSpiel's {spec}.", 1000)
        self.sides = players
        self.chance = self._type.chance_mode.name != "DETERMINISTIC"
        self.hidden = self._type.information.name == "IMPERFECT_INFORMATION"
        self.simultaneous = self._type.dynamics.name == "SIMULTANEOUS" and players > 1
        # A copy would share the game's generator, or know its next draws.
        self.can_copy_state = not self._samples_chance
        self.max_plies = min(max(players * (self._game.max_game_length() + 1), MIN_PLY_LIMIT), MAX_PLIES)
        self._spec = spec
        # Refuses a game that does not list its moves.
        self.start()

    def _with_seeds(self, params: dict[str, Any]) -> dict[str, Any]:
        """Gives a new seed to each game that samples its own chance, also inside a wrapper such as `misere`."""
        seeded = {key: self._with_seeds(value) if isinstance(value, dict) else value for key, value in params.items()}
        if "rng_seed" in self._types[params["name"]].parameter_specification:
            if "rng_seed" in params:
                raise UnplayableError("leave out rng_seed, which the bots could read; the referee's --seed sets it")
            seeded["rng_seed"] = random.randrange(1, 2**31 - 1)
        return seeded

    def start(self) -> Position:
        game = self._game
        if self._samples_chance:
            game = self._pyspiel.load_game(self._pyspiel.game_parameters_to_string(self._with_seeds(self._params)))
        position = Position(game.new_initial_state())
        self._advance(position)
        # The deal alone may end a game, but the referee needs a move.
        position.legal = position.legal or {SIDES[0]: {"pass": self._pyspiel.INVALID_ACTION}}
        return position

    def turn(self, position: Position) -> list[str]:
        return list(position.legal)

    def moves(self, position: Position, side: str) -> list[str]:
        return list(position.legal[side])

    def play(self, position: Position, side: str, move: str) -> None:
        position.chosen[side] = position.legal[side][move]

    def resolve(self, position: Position) -> None:
        state, chosen = position.state, position.chosen
        if state.is_simultaneous_node():
            state.apply_actions([chosen.get(side, self._pyspiel.INVALID_ACTION) for side in self._side_names()])
        elif not state.is_terminal():
            state.apply_action(*chosen.values())
        position.plies += len(chosen)
        chosen.clear()
        self._advance(position)

    def _advance(self, position: Position) -> None:
        """Draws until it is a player's turn, and lists the moves."""
        state = position.state
        while state.is_chance_node():
            outcomes = state.chance_outcomes()
            state.apply_action(random.choices(outcomes, [chance for _, chance in outcomes])[0][0])
        # Ends with the returns so far, since a game that reaches `max_plies` would have no points.
        if state.is_terminal() or position.plies + len(SIDES) >= self.max_plies:
            players = []
        else:
            players = list(range(state.num_players())) if state.is_simultaneous_node() else [state.current_player()]
        position.legal = {SIDES[player]: named for player in players if (named := name_actions(state, player))}

    def result(self, position: Position) -> dict[str, Any] | None:
        if position.legal:
            return None
        return {"points": {SIDES[player]: points for player, points in enumerate(position.state.returns())}}

    def point_range(self) -> dict[str, float]:
        return {"min": self._game.min_utility(), "max": self._game.max_utility()}

    def observe(self, position: Position, side: str) -> dict[str, Any]:
        state, player, kind = position.state, SIDES.index(side), self._type
        recalls = self.hidden and kind.provides_information_state_string
        seen = {
            "game": self._spec,
            "player": player,
            "actions": position.legal[side],
            "observation": state.observation_string(player) if kind.provides_observation_string else None,
            "information_state": state.information_state_string(player) if recalls else None,
            "history": None if self.hidden else state.history_str(),
        }
        while len(json.dumps(seen)) > MAX_OBSERVATION_BYTES:
            seen[max(seen, key=lambda key: len(json.dumps(seen[key])))] = None
        return seen

    def view(self, position: Position, side: str | None) -> dict[str, str]:
        state = position.state
        if not position.legal:
            text = f"{str(state).rstrip()}\n\ngame: {state.get_game()}\nhistory: {state.history_str()}"
        elif not self.hidden:
            text = str(state)
        elif side is None:
            text = "Hidden until the game ends."
        elif self._type.provides_observation_string:
            text = state.observation_string(SIDES.index(side))
        else:
            text = state.information_state_string(SIDES.index(side))
        return position.views.view(side, text, is_last=not position.legal)

    def _side_names(self) -> str:
        return SIDES[: self._game.num_players()]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m referee.openspiel", description="For --rules-command.")
    parser.add_argument("game", help="such as chess, or 'go(board_size=9)'")
    try:
        rules = OpenSpiel(parser.parse_args().game)
    except UnplayableError as error:
        sys.exit(f"error: {error}")
    rules.run()


if __name__ == "__main__":
    main()
