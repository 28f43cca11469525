"""Answers the calls of the rules protocol, by calling a class's methods in the order that a script's are called."""

from __future__ import annotations

import copy
import hashlib
import importlib
import inspect
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Dict

Message = Dict[str, Any]

PASS = "pass"
SETTINGS = (
    "title",
    "description",
    "max_plies",
    "sides",
    "chance",
    "hidden",
    "parameters",
    "side_names",
    "side_colours",
    "board_style",
    "board_colour",
    "simultaneous",
    "gives_points",
    "timeout_seconds",
)
USUAL_SETTINGS = {"sides": 2, "chance": False, "hidden": False}
METHODS = (
    "start",
    "moves",
    "check",
    "suggest",
    "play",
    "result",
    "view",
    "turn",
    "resolve",
    "leave",
    "observe",
    "announce",
    "point_range",
    "worth",
    "points",
)


@dataclass
class Table:
    """One game: the author's state, and the order of play."""

    state: Any
    sides: list[str]
    seed: str | None
    steps: int = 0
    movers: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)
    must_pass: bool = False
    moves_again: str | None = None
    """The others must pass until this side has the move again."""

    def next_in_order(self) -> str:
        after = self.sides.index(self.movers[0]) + 1 if self.movers else 0
        return next(side for side in self.sides[after:] + self.sides if side not in self.left)


class Methods:
    """The methods of the author's class. Each is given only as many arguments as it takes."""

    def __init__(self, rules: object) -> None:
        self._class_name = type(rules).__name__
        defined = [name for name in METHODS if callable(getattr(rules, name, None))]
        self._by_name = {name: _with_spare_arguments(getattr(rules, name)) for name in defined}

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def __getitem__(self, name: str) -> Callable[..., Any]:
        self.require(name)
        return self._by_name[name]

    def require(self, name: str) -> None:
        if name not in self._by_name:
            raise TypeError(f"{self._class_name} needs a method `{name}`")


def _with_spare_arguments(method: Callable[..., Any]) -> Callable[..., Any]:
    parameters = inspect.signature(method).parameters.values()
    if any(parameter.kind == parameter.VAR_POSITIONAL for parameter in parameters):
        return method
    count = sum(parameter.kind <= parameter.POSITIONAL_OR_KEYWORD for parameter in parameters)
    return lambda *arguments: method(*arguments[:count])


def seed_generators(seed: str) -> None:
    """Each call gets a new seed, which is hashed. So the draws that a player has seen predict no later call's."""
    random.seed(seed)
    if "numpy" in sys.modules:
        # NumPy loads this part only when it is first used, which would be too late.
        numpy_random = importlib.import_module("numpy.random")
        numpy_random.seed(memoryview(hashlib.sha256(seed.encode()).digest()).cast("I").tolist())


class RulesServer:
    def __init__(self, rules: Any) -> None:
        self._rules = rules
        self._methods = Methods(rules)
        self._tables: dict[int, Table] = {}

    def answer(self, request: Message) -> Message:
        call = request["call"]
        if call == "describe":
            return self._describe()
        if call == "start":
            return self._start(request)
        if call == "step":
            return self._step(self._tables[request["game"]], request["moves"], request["leavers"])
        if call == "copy":
            duplicate = copy.deepcopy(self._tables[request["of"]])
            duplicate.seed = request["seed"]
            self._tables[request["game"]] = duplicate
            return {}
        if call == "forget":
            for game in request["games"]:
                self._tables.pop(game, None)
            return {}
        if call == "point_range":
            return {"value": self._methods["point_range"](request["params"], request["sides"])}
        return {"value": self._inspect(self._tables[request["game"]], request)}

    def _describe(self) -> Message:
        rules = self._rules
        for name in ("start", "check" if "check" in self._methods else "moves", "play", "result", "view"):
            self._methods.require(name)
        # The class's other names are listed too, so that the referee can warn of one such as `hiden`.
        others = {name: False for name in vars(type(rules)) if not name.startswith("_") and name not in METHODS}
        settings = {name: getattr(rules, name) for name in SETTINGS}
        return {
            **others,
            **{name: True for name in METHODS if name in self._methods},
            **settings,
            **{name: None for name, usual in USUAL_SETTINGS.items() if settings[name] == usual},
            "api": 1,
            "name": rules.name or type(rules).__name__.lower(),
            "copy": rules.can_copy_state,
            "error": None,
        }

    def _inspect(self, table: Table, request: Message) -> Any:
        method = self._methods[request["call"]]
        side = request["side"]
        if request["call"] == "check":
            return method(table.state, side, request["move"])
        if request["call"] == "points":
            return {} if table.must_pass else {move: method(table.state, side, move) for move in request["moves"]}
        if request["call"] == "suggest":
            seed_generators(request["seed"])
        return method(table.state, side)

    def _start(self, request: Message) -> Message:
        table = Table(state=None, sides=list(request["sides"]), seed=request["seed"])
        before = self._begin_draws(table)
        table.state = self._methods["start"](request["params"], request["sides"])
        self._check_draws(before)
        if table.state is None:
            raise TypeError("`start` must return the state")
        self._tables[request["game"]] = table
        return self._position(table, None)

    def _step(self, table: Table, moves: dict[str, str], leavers: list[str]) -> Message:
        table.steps += 1
        played = [] if table.must_pass else [(side, moves[side]) for side in table.sides if side in moves]
        leaves_late = bool(leavers and played) and self._would_void_a_move(table, leavers, played)
        before = self._begin_draws(table)
        result = None if leaves_late else self._leave(table, leavers)
        announcements = {}
        if not result:
            for side, move in played:
                if self._rules.hidden and "announce" in self._methods:
                    announcements[side] = self._methods["announce"](table.state, side, move)
                self._play(table, side, move)
            for side in leavers if leaves_late else ():
                self._remove(table, side)
            if played and "turn" in self._methods and "resolve" in self._methods:
                self._methods["resolve"](table.state)
            result = self._result(table, table.next_in_order())
        self._check_draws(before)
        return {**self._position(table, result), "announcements": announcements}

    def _play(self, table: Table, side: str, move: str) -> None:
        returned = self._methods["play"](table.state, side, move)
        if returned is None or returned is False:
            return
        if not isinstance(returned, str) or returned != "again":
            raise TypeError('`play` must change the state in place, and return nothing or "again"')
        if "turn" in self._methods:
            raise TypeError('`play` returns "again", but in this game `turn` decides')
        table.moves_again = side

    def _leave(self, table: Table, leavers: list[str]) -> Any:
        """Sides leave before the moves are played, so that a leaver cannot win by those. Returns any result."""
        for side in leavers:
            self._remove(table, side)
            waiting = [mover for mover in table.movers if mover not in table.left]
            result = self._result(table, waiting[0] if waiting else table.next_in_order())
            if result:
                return result
        return None

    def _remove(self, table: Table, side: str) -> None:
        table.left.append(side)
        if table.moves_again == side:
            table.moves_again = None
        self._methods["leave"](table.state, side)

    def _would_void_a_move(self, table: Table, leavers: list[str], played: list[tuple[str, str]]) -> bool:
        """Whether the leavers' going would make one of the moves illegal, so that they must leave after them."""
        if not self._rules.can_copy_state:
            return True
        trial = copy.deepcopy(table)
        self._begin_draws(trial)
        if self._leave(trial, leavers):
            return False
        movers = self._turn(trial) if "turn" in self._methods else trial.sides
        return not all(side in movers and self._is_legal(trial, side, move) for side, move in played)

    def _is_legal(self, table: Table, side: str, move: str) -> bool:
        if "moves" in self._methods:
            return move in self._moves(table, side)
        return self._methods["check"](table.state, side, move) is None

    def _result(self, table: Table, to_move: str) -> Any:
        return self._methods["result"](table.state, None if "turn" in self._methods else to_move)

    def _turn(self, table: Table) -> list[str]:
        named = self._methods["turn"](table.state)
        if named is None:
            raise TypeError("`turn` names no side, although `result` says that the game goes on")
        return [named] if isinstance(named, str) else list(named)

    def _moves(self, table: Table, side: str) -> list[str]:
        listed = self._methods["moves"](table.state, side)
        if listed is None or isinstance(listed, str):
            raise TypeError(f"`moves` must return a list of strings, not {listed!r}")
        return list(listed)

    def _position(self, table: Table, result: Any) -> Message:
        view = self._methods["view"]
        position: Message = {"view": view(table.state, None)}
        if self._rules.hidden:
            position["views"] = {side: view(table.state, side) for side in table.sides}
        if result:
            return {**position, "result": result}

        table.movers = self._turn(table) if "turn" in self._methods else [table.next_in_order()]
        position["turn"] = table.movers
        # The referee refuses any other name, with a better message than the methods would give.
        movers = [side for side in table.movers if side in table.sides and side not in table.left]
        position["moves"] = {side: self._options(table, side) for side in movers}
        if "observe" in self._methods:
            position["observations"] = {side: self._methods["observe"](table.state, side) for side in movers}
        return position

    def _options(self, table: Table, side: str) -> list[str] | None:
        """None if the move is free text."""
        if table.moves_again == side:
            table.moves_again = None
        if table.moves_again is not None:
            listed = []
        elif "moves" in self._methods:
            listed = self._moves(table, side)
        else:
            table.must_pass = False
            return None
        table.must_pass = not listed and "turn" not in self._methods
        return [PASS] if table.must_pass else listed

    def _begin_draws(self, table: Table) -> object:
        """Returns what `_check_draws` needs."""
        if not self._rules.chance:
            return random.getstate()
        seed_generators(f"{table.seed}:{table.steps}")
        return None

    def _check_draws(self, before: object) -> None:
        if not self._rules.chance and random.getstate() != before:
            raise RuntimeError("the rules draw from `random`, so they must set `chance = True`")
