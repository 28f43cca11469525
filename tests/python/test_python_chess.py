"""Checks 1,000 chess games, and their PGN, against python-chess."""

import io
import random
from pathlib import Path

import chess
import chess.engine
import chess.pgn
import pytest

from engines import ETHEREAL, RANDOM_PLAYERS, STOCKFISH, export, play_match

pytestmark = pytest.mark.usefixtures("as_installed")

RESULTS = {"SIDE_X": "1-0", "SIDE_O": "0-1", None: "1/2-1/2"}

# Each has castling, en passant or promotion close at hand.
SHARP_POSITIONS = [
    "r3k2r/8/8/8/8/8/8/R3K2R b KQkq -",
    "4k3/8/8/8/1pPp4/8/8/4K3 b - c3",
    "n3k3/1P4P1/8/8/8/8/1p4p1/4K2N b - -",
    "r3k3/1p6/8/P7/8/8/8/4K2R b Kq -",
]


def ending_of(board):
    """The referee's `detail`, if the game is over. It does not wait for a draw to be claimed."""
    if outcome := board.outcome():
        return outcome.termination.name.lower()
    if board.halfmove_clock >= 100:
        return "fifty_moves"
    return "repetition" if board.is_repetition(3) else None


def check_score(node, evaluation):
    mover = not node.turn()
    score = chess.engine.Mate(evaluation["mate"]) if "mate" in evaluation else chess.engine.Cp(evaluation["centipawns"])
    assert (node.eval().pov(mover), node.eval_depth()) == (score, evaluation["depth"])


def check_game(read, game):
    """`read` is what python-chess has made of the PGN of `game`."""
    assert read.errors == []
    board = read.board()
    assert board.fen() == game.get("startPosition", chess.STARTING_FEN)
    for node, move in zip(read.mainline(), game["moves"], strict=True):
        assert ending_of(board) is None
        assert (node.move.uci(), board.turn) == (move["notation"], move["side"] == "SIDE_X")
        board.push(node.move)
        if "thinkTime" in move:
            assert node.clock() == pytest.approx(float(move["clock"][:-1]), abs=0.1)
        if "evaluation" in move:
            check_score(node, move["evaluation"])

    outcome = game["outcome"]
    assert ending_of(board) == outcome["detail"]
    result = board.result() if board.is_checkmate() else "1/2-1/2"
    assert result == read.headers["Result"] == RESULTS[outcome.get("winner")]
    assert read.headers["Termination"] == "normal"
    seats = {game[player]["side"]: game[player]["name"] for player in ("player1", "player2")}
    assert (read.headers["White"], read.headers["Black"]) == (seats["SIDE_X"], seats["SIDE_O"])


def play_and_check(count, *arguments, seed=1):
    games = play_match("db", *arguments, "--rules=chess", f"--games={count}", f"--seed={seed}")
    assert len(games) == count
    pgn = io.StringIO(export("db", "pgn"))
    for game in games:
        check_game(chess.pgn.read_game(pgn), game)
    assert chess.pgn.read_game(pgn) is None
    return games


def random_endgame(rng):
    """A position with few pieces, from which a random game is short."""
    while True:
        board = chess.Board.empty()
        board.turn = rng.choice(chess.COLORS)
        symbols = ["K", "k", *rng.choices("QRBNPPqrbnpp", k=rng.randint(1, 4))]
        for square, symbol in zip(rng.sample(chess.SQUARES, len(symbols)), symbols, strict=True):
            board.set_piece_at(square, chess.Piece.from_symbol(symbol))
        if board.is_valid() and not board.is_game_over():
            return board.epd()


def test_random_games_from_the_start():
    games = play_and_check(100, *RANDOM_PLAYERS)
    assert {"checkmate", "insufficient_material", "fifty_moves"} <= {game["outcome"]["detail"] for game in games}


@pytest.mark.parametrize("seed", range(4))
def test_random_games_from_an_epd_book(seed):
    rng = random.Random(seed)
    positions = SHARP_POSITIONS * 5 + [random_endgame(rng) for _ in range(90)]
    Path("book.epd").write_text("".join(f'{position} id "{number}";\n' for number, position in enumerate(positions)))
    games = play_and_check(220, *RANDOM_PLAYERS, "--openings=book.epd", seed=seed)
    assert sum(game["moves"][0]["side"] == "SIDE_O" for game in games) > 80
    endings = {game["outcome"]["detail"] for game in games}
    assert endings == {"checkmate", "stalemate", "insufficient_material", "fifty_moves", "repetition"}


def test_engine_games_from_a_pgn_book():
    lines = ["1. e4 {best by test} c5 (1... e5 2. Nf3) 2. Nf3 *", "1. d4 Nf6 2. c4 e6 $1 3. Nc3 Bb4 1/2-1/2"]
    Path("book.pgn").write_text("".join(f'[Event "?"]\n\n{line}\n\n' for line in lines), newline="\r\n")
    games = play_and_check(20, STOCKFISH, ETHEREAL, "--openings=book.pgn", "--set=depth=3")
    openings = {" ".join(move["notation"] for move in game["moves"] if "evaluation" not in move) for game in games}
    assert openings == {"e2e4 c7c5 g1f3", "d2d4 g8f6 c2c4 e7e6 b1c3 f8b4"}
