"""A Kaggle environment as rules. An agent's action is its move, and its reward is its points."""

from __future__ import annotations

import json
import random
from collections.abc import Mapping
from typing import Any

from .._bridging import MAX_PLIES, SIDES, UnplayableError, fit_line, game_name
from ..rules import Rules
from ._episode import Episode, make_environment
from ._library import import_environment, import_part

MAX_MOVE_BYTES = 4096
MAX_ACTION_DEPTH = 32
"""An environment may copy an action into its state, which it then walks by recursion."""
SEED_KEYS = {"seed", "randomSeed"}
SEED_BITS = 53
"""A bot could find a seed of Kaggle's 31 bits from the map that it gives. Any JSON reader holds this many exactly."""


def parse_action(move: str) -> Any:
    """A move is JSON, or a word that stands for a string."""
    return move if move.isalpha() and move not in ("null", "true", "false") else json.loads(move)


def depth_of(value: Any) -> int:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + max(map(depth_of, items), default=0)


class Kaggle(Rules):
    """Any environment. Nothing says whether one has chance or secrets, so this assumes both."""

    chance = True
    hidden = True
    simultaneous = True
    gives_points = True
    can_copy_state = False

    def __init__(self, environment: str, settings: Mapping[str, Any], players: int | None) -> None:
        self._environment = environment
        self._settings = settings
        try:
            env = make_environment(environment, settings)
        except import_part("errors").InvalidArgument as error:
            raise UnplayableError(" ".join(str(error).split())) from None
        except ImportError as error:
            raise UnplayableError(f"{environment} needs a package that is not installed: {error}") from None
        self._config = env.configuration
        known = env.specification.configuration
        for key in sorted(settings.keys() - known.keys()):
            raise UnplayableError(f"{environment} has no setting {key!r}; it has {', '.join(sorted(known))}")
        # An environment erases a seed that is secret, but the game's name would show it.
        for key in sorted(key for key in settings.keys() & SEED_KEYS if self._config[key] is None):
            raise UnplayableError(f"leave out {key}, which the bots could read; the referee's --seed sets it")

        counts = [count for count in env.specification.agents if count <= len(SIDES)]
        fewest, most = min(counts), max(counts)
        if players is not None and players not in counts:
            raise UnplayableError(f"{environment} takes {' or '.join(map(str, counts))} players, not {players}")
        has_gaps = len(counts) <= most - fewest
        self.sides = players or (most if has_gaps else {"min": fewest, "max": most})
        self.max_plies = (players or most) * self._config.episodeSteps + 1
        if self.max_plies > MAX_PLIES:
            raise UnplayableError(f"a game may have {MAX_PLIES:,} moves, so episodeSteps must be lower")
        self.name = game_name("kaggle", environment, {**settings, "players": players} if players else settings)
        self.title = fit_line(env.specification.title, 64)
        self.description = fit_line(env.specification.description, 1000)

    def start(self, params: object, sides: list[str]) -> Episode:
        # Without a seed, some environments would take one from the clock.
        needs_seed = self.hidden and not self._settings.keys() & SEED_KEYS
        env = make_environment(self._environment, self._settings, random.getrandbits(SEED_BITS) if needs_seed else None)
        env.reset(len(sides))
        return Episode(env)

    def turn(self, episode: Episode) -> list[str]:
        return episode.movers()

    def play(self, episode: Episode, side: str, move: str) -> None:
        episode.actions[side] = parse_action(move)

    def resolve(self, episode: Episode) -> None:
        episode.step()
        self._skip_leavers(episode)

    def leave(self, episode: Episode, side: str) -> None:
        episode.left.add(side)
        if episode.agents()[side].status in ("ACTIVE", "INACTIVE"):
            episode.actions[side] = RuntimeError("forfeited")
        self._skip_leavers(episode)

    def _skip_leavers(self, episode: Episode) -> None:
        while not episode.env.done and not episode.movers():
            episode.step()

    def result(self, episode: Episode) -> dict[str, Any] | None:
        if not episode.env.done:
            return None
        stayers = {side: agent for side, agent in episode.agents().items() if side not in episode.left}
        rewards = {side: None if side in episode.failures else agent.reward for side, agent in stayers.items()}
        # Kaggle gives an agent that has failed no reward, and ranks it last. It must not gain on one that is
        # eliminated, which gets as little as -episodeSteps.
        lowest = min([-self._config.episodeSteps, *(reward for reward in rewards.values() if reward is not None)]) - 1
        points = {side: lowest if reward is None else reward for side, reward in rewards.items()}
        return {"points": points, "why": fit_line("; ".join(episode.failures.values()), 400) or None}

    def observe(self, episode: Episode, side: str) -> dict[str, Any]:
        return {
            "environment": self._environment,
            "configuration": json.dumps(episode.env.configuration),
            "observation": episode.observation(side),
            "default_action": import_part("utils").default_schema(episode.action_schema(), None),
        }

    def view(self, episode: Episode, side: str | None) -> dict[str, str]:
        text = f"Step {len(episode.env.steps) - 1}."
        if side is not None:
            text += f"\n{episode.observation(side)}"
        elif episode.env.done or not self.hidden:
            rewards = ", ".join(f"{name} {agent.reward}" for name, agent in episode.agents().items())
            text += f" Rewards: {rewards}.\n{self._draw(episode)}"
        return episode.views.view(side, text, is_last=episode.env.done)

    def _draw(self, episode: Episode) -> str:
        return "" if self.hidden else str(episode.env.render(mode="ansi"))


class FreeText(Kaggle):
    """Its moves are any JSON that fits the environment's schema."""

    def check(self, episode: Episode, side: str, move: str) -> str | None:
        utils = import_part("utils")
        try:
            action = parse_action(move)
            # Refuses NaN, infinity and half a surrogate pair, which could come back in an observation.
            json.dumps(action, allow_nan=False, ensure_ascii=False).encode()
            if depth_of(action) > MAX_ACTION_DEPTH:
                return f"an action may be nested only {MAX_ACTION_DEPTH} deep"
            utils.structify(action)
        except (ValueError, TypeError, RecursionError) as error:
            return f"Kaggle cannot read it as JSON: {error}"
        problem, _ = utils.process_schema(episode.action_schema(), action)
        return fit_line(problem.partition("\n")[0], 400) if problem else None

    def suggest(self, episode: Episode, side: str) -> str:
        """The move of the environment's own `random` agent, or else its default action."""
        agent = getattr(import_environment(self._environment), "agents", {}).get("random")
        if agent is None:
            return "null"
        structify = import_part("utils").structify
        arguments = [structify(json.loads(episode.observation(side))), structify(episode.env.configuration)]
        move = json.dumps(agent(*arguments[: agent.__code__.co_argcount]), separators=(",", ":"))
        return "null" if len(move) > MAX_MOVE_BYTES or self.check(episode, side, move) else move


class ConnectX(Kaggle):
    chance = False
    hidden = False
    simultaneous = False
    can_copy_state = True

    def moves(self, episode: Episode) -> list[str]:
        top_row = episode.env.state[0].observation.board[: self._config.columns]
        return [str(column) for column, mark in enumerate(top_row) if mark == 0]

    def point_range(self) -> dict[str, float]:
        return {"min": -1, "max": 1}


class RockPaperScissors(Kaggle):
    chance = False
    hidden = False

    def moves(self) -> list[str]:
        return [str(sign) for sign in range(self._config.signs)]

    def point_range(self) -> dict[str, float]:
        return {"min": 1 - self._config.episodeSteps, "max": self._config.episodeSteps - 1}

    def _draw(self, episode: Episode) -> str:
        """Kaggle's drawing repeats every round so far."""
        return ""


class HungryGeese(Kaggle):
    hidden = False

    def moves(self, episode: Episode) -> list[str]:
        return list(episode.action_schema().enum)

    def point_range(self) -> dict[str, float]:
        return {"min": 0, "max": (self._config.episodeSteps + 2) * (self._config.max_length + 1)}


class Halite(FreeText):
    hidden = False

    def point_range(self) -> dict[str, float]:
        config = self._config
        most_regrown = config.size**2 * config.maxCellHalite * config.regenRate * config.episodeSteps
        return {"min": -config.episodeSteps - 1, "max": 5000 + config.startingHalite + most_regrown}


def rules_for(environment: str, settings: Mapping[str, Any], players: int | None) -> Kaggle:
    known = {"connectx": ConnectX, "rps": RockPaperScissors, "hungry_geese": HungryGeese, "halite": Halite}
    return known.get(environment, FreeText)(environment, settings, players)
