"""The bot's end of the json protocol, which docs/reference/bots.md describes."""

from __future__ import annotations

import json
from typing import Any, BinaryIO, TextIO

from ._bot import Bot, choose_move
from ._errors import Error
from ._turn import Board, Move, Panel, Piece, Region, Turn

PROTOCOL_ADVICE = (
    "give the referee --protocol json. For this bot alone, give --set a.protocol=json "
    '(b. for the second player), or protocol = "json" in a file'
)


class WrongProtocolError(Error):
    """The referee is speaking another protocol."""


def answer_turns(bot: Bot, turns: BinaryIO, moves: TextIO) -> None:
    """Answer each line of `turns` until it ends. A match may send several games, one after another."""
    game_id = None
    history: list[Move] = []
    for line in turns:
        if not line.startswith(b"{"):
            text = line.decode(errors="replace").strip()
            raise WrongProtocolError(f"read {text!r:.100}, which is no turn in JSON: {PROTOCOL_ADVICE}")
        fields = json.loads(line)
        if fields["game_id"] != game_id:
            game_id = fields["game_id"]
            history = []
        history += [Move(move["side"], move["move"]) for move in fields["new_moves"]]
        moves.write(choose_move(bot, _turn(fields, history.copy())) + "\n")
        moves.flush()


def _turn(fields: dict[str, Any], history: list[Move]) -> Turn:
    return Turn(
        game_id=fields["game_id"],
        rules=fields["rules"],
        ply=fields["ply"],
        side=fields["side"],
        sides=fields["sides"],
        legal_moves=fields["legal_moves"] or [],
        history=history,
        board=_board(fields["board"]),
        observation=fields["observation"],
        time_left=_seconds(fields["time_left_ms"]),
        clock=_seconds(fields["clock_ms"]),
        increment=_seconds(fields["increment_ms"]),
        start_position=fields.get("start_position"),
    )


def _board(fields: dict[str, Any]) -> Board:
    return Board(
        rows=fields["rows"],
        labels=fields["labels"],
        lines=[(start, end) for start, end in fields["lines"]],
        scores=fields["scores"],
        in_hand=fields["in_hand"],
        style=fields["style"],
        pieces={mark: Piece(it["side"], it["shape"], it["glyph"]) for mark, it in fields["pieces"].items()},
        regions=[Region(it["points"], it["side"]) for it in fields["regions"]],
        panels=[Panel(it["title"], it["side"], it["texts"], it["cards"], it["dice"]) for it in fields["panels"]],
        text=fields["text"],
        columns=fields.get("columns"),
    )


def _seconds(milliseconds: int | None) -> float | None:
    return None if milliseconds is None else milliseconds / 1000
