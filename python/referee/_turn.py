"""What a bot is told. These are named tuples because importing `dataclasses` would slow every bot's start."""

from __future__ import annotations

from typing import Any, NamedTuple


class Move(NamedTuple):
    side: str
    text: str
    """In a hidden game, another side's move is what the rules announce, which may be "". A side that left has ""."""


class Evaluation(NamedTuple):
    """What a player says of its own search, from its own point of view. The referee does not check it."""

    centipawns: int | None = None
    """In other games than chess, the engine's own unit."""
    mate: int | None = None
    """In place of `centipawns`: the moves until it wins or, if not above 0, until it loses."""
    depth: int | None = None


class Piece(NamedTuple):
    """What a mark in `Board.rows` stands for."""

    side: str | None
    shape: str | None
    glyph: str | None


class Region(NamedTuple):
    """Points that are tinted for a side, or else outlined."""

    points: list[str]
    side: str | None


class Panel(NamedTuple):
    """Things that are not on a board, such as a hand of cards."""

    title: str
    side: str | None
    texts: list[str]
    cards: list[str]
    dice: list[int]


class Board(NamedTuple):
    """One side's view of a game. docs/reference/bots.md describes each field."""

    rows: list[str]
    """The top row first; "a1" starts the last. "." is empty, and a mark that is not in `pieces` is a side's stone."""
    labels: dict[str, str]
    lines: list[tuple[str, str]]
    scores: dict[str, int] | None
    in_hand: dict[str, int] | None
    style: str | None
    pieces: dict[str, Piece]
    regions: list[Region]
    panels: list[Panel]
    text: str | None
    columns: str | None = None
    """The letters by which moves name the columns, as in Go, which has no "i". None for "abc..."."""


class Turn(NamedTuple):
    """All that a bot needs to choose a move. Times are in seconds."""

    game_id: str
    rules: str
    ply: int
    """How many moves come before this one. That counts sealed moves, which `history` lacks."""
    side: str
    sides: list[str]
    """The first one to eight of X, O, A, B, C, D, E and F."""
    legal_moves: list[str]
    """Empty only if moves are free text."""
    history: list[Move]
    board: Board
    observation: Any
    """What the rules tell this side, as decoded JSON, or None."""
    time_left: float | None
    """For this move. None if there is no limit."""
    clock: float | None
    """For the whole game. This and `increment` are None if there is no such clock."""
    increment: float | None
    start_position: str | None = None
    """In chess, the position before `history`, in FEN. None for the usual one."""
