"""How a local game ended."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ._turn import Evaluation, Move


@dataclass(frozen=True)
class Player:
    """One player's part in a result."""

    name: str
    side: str
    rank: int | None
    """From 1, which is best. Players may share a rank. None if the game has no result."""
    points: float | None
    """None in a game that gives none."""
    forfeit: str | None
    """Why it forfeited, as in `Result.reason`, or None."""
    stderr: str
    """The end of a command's stderr, or the traceback of a function that raised."""


@dataclass(frozen=True)
class Result:
    """A finished local game."""

    players: list[Player]
    """In the order in which they were given."""
    winner: int | None
    """The index of the player that alone came first. None for a draw, and for a game with no result."""
    draw: bool
    reason: str
    """One of "rules", "timeout", "illegal_move", "player_failed" and "aborted"."""
    detail: str
    """A stable code that narrows `reason`. docs/reference/api.md lists them."""
    message: str
    """Who won and why, for people."""
    start_position: str | None
    """In chess, the position before `moves`, in FEN. None for the usual one."""
    moves: list[Move]
    evaluations: list[Evaluation | None]
    """For each of `moves`, the score and depth that its engine reported."""
    seed: int
    """Pass it to `play` for the same dice, cards and choices of built-in bots."""
    game: dict[str, Any] = field(repr=False)
    """The whole record, as `referee play --json` prints it."""

    def __str__(self) -> str:
        return self.message


def result_of(game: dict[str, Any]) -> Result:
    """Read a `Game` in proto3 JSON, which leaves out each field that has its default."""
    outcome = game["outcome"]
    places = {place["side"]: place for place in outcome.get("places", [])}
    seats = [game[key] for key in ("player1", "player2") if key in game] + game.get("morePlayers", [])
    moves = game.get("moves", [])
    return Result(
        players=[_player(seat, places.get(seat["side"], {})) for seat in seats],
        winner=outcome["winningPlayer"] - 1 if "winningPlayer" in outcome else None,
        draw=outcome.get("draw", False),
        reason=_reason(outcome["reason"]),
        detail=outcome.get("detail", ""),
        message=outcome["message"],
        start_position=game.get("startPosition"),
        moves=[Move(_side(move["side"]), move.get("notation", "")) for move in moves],
        evaluations=[_evaluation(move["evaluation"]) if "evaluation" in move else None for move in moves],
        seed=int(game["seed"]),
        game=game,
    )


def _player(seat: dict[str, Any], place: dict[str, Any]) -> Player:
    return Player(
        name=seat["name"],
        side=_side(seat["side"]),
        rank=place.get("rank"),
        points=place.get("points"),
        forfeit=_reason(place["forfeit"]) if "forfeit" in place else None,
        stderr=seat.get("stderrTail", ""),
    )


def _evaluation(fields: dict[str, int]) -> Evaluation:
    return Evaluation(fields.get("centipawns"), fields.get("mate"), fields.get("depth"))


def _side(name: str) -> str:
    return name[len("SIDE_") :]


def _reason(name: str) -> str:
    return name[len("END_REASON_") :].lower()
