"""One game, which Kaggle's own `Environment` plays."""

from __future__ import annotations

import copy
import functools
import importlib
import json
import random
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from .._bridging import SIDES, ViewBudget
from ._library import import_environment, import_part

FAILED = ("ERROR", "INVALID", "TIMEOUT")


def make_environment(name: str, configuration: Mapping[str, Any], seed: int | None = None) -> Any:
    module = _seedable_environment(name)
    return _environment_class()(
        specification=copy.deepcopy(module.specification),
        configuration=dict(configuration),
        info={} if seed is None else {"seed": seed},
        interpreter=module.interpreter,
        renderer=module.renderer,
        html_renderer=module.html_renderer,
    )


@functools.lru_cache
def _seedable_environment(name: str) -> Any:
    module = import_environment(name)
    # Its draws could not be replayed.
    if isinstance(getattr(module, "random", None), random.SystemRandom):
        module.random = random
    return module


@functools.lru_cache
def _environment_class() -> Any:
    """Kaggle's, less most of a step's cost: it would check each schema itself, and rebuild the state's, at each use."""
    base = import_part("core").Environment
    validator = importlib.import_module("jsonschema").Draft202012Validator
    import_part("utils").jsonschema = SimpleNamespace(validate=lambda data, schema: validator(schema).validate(data))
    state_schema = functools.cached_property(base._Environment__state_schema.fget)
    return type("Environment", (base,), {"_Environment__state_schema": state_schema})


class Episode:
    def __init__(self, env: Any) -> None:
        self.env = env
        self.actions: dict[str, Any] = {}
        """For the next step. An exception stands for an agent's failure, as it does on Kaggle."""
        self.left: set[str] = set()
        self.failures: dict[str, str] = {}
        """Why the environment has put a side out."""
        self.views = ViewBudget()

    def __deepcopy__(self, memo: object) -> Episode:
        """A step changes none of the earlier states, so copies share them."""
        twin = Episode(copy.copy(self.env))
        twin.env.steps = list(self.env.steps)
        twin.env.logs = []
        twin.env.info = copy.deepcopy(self.env.info)
        return twin

    def agents(self) -> dict[str, Any]:
        return {SIDES[index]: agent for index, agent in enumerate(self.env.state)}

    def movers(self) -> list[str]:
        return [side for side, agent in self.agents().items() if agent.status == "ACTIVE" and side not in self.left]

    def action_schema(self) -> Any:
        return self.env._Environment__state_schema.properties.action

    def observation(self, side: str) -> str:
        """As JSON text, since the referee would sort an object's keys, and agents loop over those."""
        return json.dumps(self.env._Environment__get_shared_state(SIDES.index(side)).observation, separators=(",", ":"))

    def step(self) -> None:
        actions, self.actions = self.actions, {}
        notes: list[str] = []
        self.env.debug_print = notes.append
        try:
            self._step(actions)
        except Exception:
            # Kaggle gives up on such a game. Here a player must not be able to undo one that it is losing.
            crashes = {side: error for side, action in actions.items() if (error := self._crash_of({side: action}))}
            if not crashes or self._crash_of({}):
                raise
            for side, crash in crashes.items():
                self.failures[side] = f"{side}'s action crashed the environment with {crash!r}"
            self._step({**actions, **crashes})
        for side, agent in self.agents().items():
            if agent.status in FAILED and side not in self.left:
                self.failures.setdefault(side, " ".join([f"Kaggle marks {side}'s action {agent.status}", *notes]))

    def _step(self, actions: Mapping[str, Any]) -> None:
        # An agent that has failed fails again, since some environments would crash on its default action.
        failed = {side: RuntimeError("out") for side, agent in self.agents().items() if agent.status in FAILED}
        self.env.step([failed.get(side, actions.get(side)) for side in self.agents()])

    def _crash_of(self, actions: Mapping[str, Any]) -> Exception | None:
        try:
            copy.deepcopy(self)._step(actions)
        except Exception as error:
            return error
        return None
