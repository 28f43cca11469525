"""Runs a Kaggle agent as a bot: `python3 -m referee.kaggle.agent main.py`, or the name of a built-in agent."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import Any, Callable, Dict

from .._bridging import UnplayableError
from .._json_protocol import WrongProtocolError, answer_turns
from .._stdio import take_stdout
from .._turn import Turn
from ._library import defer_start_up, import_environment

Agent = Callable[..., Any]


class Struct(Dict[str, Any]):
    """A dict whose keys are also attributes, as Kaggle's observations are."""

    def __init__(self, *entries: Any, **named: Any) -> None:
        super().__init__(*entries, **named)
        vars(self).update(self)

    def __setattr__(self, key: str, value: Any) -> None:
        self[key] = vars(self)[key] = value


def load_file(path: Path) -> Agent:
    """Runs the file, and returns the last thing in it that can be called."""
    names: dict[str, Any] = {"__file__": str(path)}
    # This module's `from __future__` would change what the file's annotations mean.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), names)
    callables: list[Agent] = [value for value in names.values() if callable(value)]
    if not callables:
        raise UnplayableError(f"{path} defines no function")
    return callables[-1]


def load_built_in(name: str, environment: str) -> Agent:
    agents: dict[str, Agent] = dict(getattr(import_environment(environment), "agents", ()))
    if name not in agents:
        raise UnplayableError(f"there is no file {name}, and the agents of {environment} are: {', '.join(agents)}")
    return agents[name]


def numpy_to_plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"the action has a {type(value).__name__} in it, which JSON cannot hold")
    return value.tolist()


class AgentBot:
    def __init__(self, source: str) -> None:
        self._source = source
        self._path = Path(source).absolute()
        self._game_id: str | None = None
        self._agent: Agent | None = None
        # Before the first turn, so that slow imports count as start-up.
        if self._path.is_file():
            sys.path.insert(0, str(self._path.parent))
            self._agent = load_file(self._path)

    def __call__(self, turn: Turn) -> str:
        given = turn.observation
        if not isinstance(given, dict) or "environment" not in given:
            raise UnplayableError("the rules must be `python3 -m referee.kaggle ENV`")
        if self._agent is None or self._game_id not in (None, turn.game_id):
            is_file = self._path.is_file()
            self._agent = load_file(self._path) if is_file else load_built_in(self._source, given["environment"])
        self._game_id = turn.game_id

        argument_count = self._agent.__code__.co_argcount if hasattr(self._agent, "__code__") else 2
        action = self._agent(*self._arguments(turn)[:argument_count])
        if action is None:
            action = given["default_action"]
        if isinstance(action, str) and action.isalpha() and action in turn.legal_moves:
            return action
        # Kaggle refuses a NumPy integer as the action, but may take one as a part of it.
        convert = numpy_to_plain if isinstance(action, (list, dict)) else None
        return json.dumps(action, separators=(",", ":"), default=convert)

    def _arguments(self, turn: Turn) -> tuple[Struct, Struct]:
        observation = json.loads(turn.observation["observation"], object_hook=Struct)
        config = json.loads(turn.observation["configuration"], object_hook=Struct)
        config["__raw_path__"] = self._source
        if turn.time_left is not None:
            # An agent that plans by Kaggle's clock must not overrun the referee's.
            config.actTimeout = min(config.actTimeout, turn.time_left)
            observation.remainingOverageTime = min(observation.remainingOverageTime, turn.time_left - config.actTimeout)
            if "timeout" in config:
                # ConnectX's older name for actTimeout.
                config.timeout = min(config.timeout, turn.time_left)
        return observation, config


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m referee.kaggle.agent", description="Plays a Kaggle agent.")
    parser.add_argument("agent", help="its file, or the name of a built-in one such as negamax")
    source = parser.parse_args().agent
    moves = take_stdout()
    defer_start_up()
    try:
        answer_turns(AgentBot(source), sys.stdin.buffer, moves)
    except (UnplayableError, WrongProtocolError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
