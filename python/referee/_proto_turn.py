"""Reads the `Turn` of the gRPC API into the one that a bot on stdin gets."""

from __future__ import annotations

import json

from google.protobuf.duration_pb2 import Duration

from . import pb
from ._turn import Board, Move, Panel, Piece, Region, Turn

SIDES = {number: name[len("SIDE_") :] for name, number in pb.Side.items() if number != pb.SIDE_UNSPECIFIED}


def turn_of(turn: pb.Turn) -> Turn:
    # A classic game's turn leaves the sides out.
    sides = [SIDES[side] for side in turn.sides] or ["X", "O"]
    has_clock = turn.HasField("clock")
    return Turn(
        game_id=turn.game_id,
        rules=turn.rules,
        ply=turn.ply,
        side=SIDES[turn.side],
        sides=sides,
        legal_moves=list(turn.legal_moves),
        history=list(map(Move, _movers(turn), turn.history)),
        board=_board(turn.board, sides),
        observation=json.loads(turn.observation) if turn.observation else None,
        time_left=_seconds(turn.time_left) if turn.HasField("time_left") else None,
        clock=_seconds(turn.clock) if has_clock else None,
        increment=_seconds(turn.time_control.increment) if has_clock else None,
        start_position=turn.start_position or None,
    )


def _movers(turn: pb.Turn) -> list[str]:
    """Who made each move of the history."""
    if turn.history_sides:
        return [SIDES[side] for side in turn.history_sides]
    # In a classic game the sides alternate. Either may have begun, so this counts back from the side to move.
    own = SIDES[turn.side]
    other = "O" if own == "X" else "X"
    return [other if moves_ago % 2 else own for moves_ago in range(len(turn.history), 0, -1)]


def _board(board: pb.Board, sides: list[str]) -> Board:
    drawing = board.drawing
    scores = [board.scores.x, board.scores.o, *board.scores.more]
    return Board(
        rows=list(board.rows),
        labels=dict(_split(label, "=") for label in board.labels),
        lines=[_split(line, " ") for line in board.lines],
        scores=dict(zip(sides, scores)) if board.HasField("scores") else None,
        in_hand={"X": board.x_in_hand, "O": board.o_in_hand} if board.HasField("x_in_hand") else None,
        style=drawing.style or None,
        pieces={it.mark: Piece(SIDES.get(it.side), it.shape or None, it.glyph or None) for it in drawing.pieces},
        regions=[Region(list(it.points), SIDES.get(it.side)) for it in drawing.regions],
        panels=[
            Panel(it.title, SIDES.get(it.side), list(it.texts), list(it.cards), list(it.dice)) for it in drawing.panels
        ],
        text=drawing.text or None,
        columns=drawing.columns or None,
    )


def _split(text: str, separator: str) -> tuple[str, str]:
    before, _, after = text.partition(separator)
    return before, after


def _seconds(duration: Duration) -> float:
    return duration.seconds + duration.nanos / 1e9
