"""Checks Go games, and their SGF, against sgfmill and GNU Go."""

import random

import pytest
from sgfmill import boards, common, sgf, sgf_grammar

import referee
from engines import GNUGO, RANDOM_PLAYERS, export, gnugo, play_match

pytestmark = pytest.mark.usefixtures("as_installed")

COLOURS = {"SIDE_X": "b", "SIDE_O": "w"}


def read_sgf(store):
    trees = sgf_grammar.parse_sgf_collection(export(store, "sgf").encode())
    return [sgf.Sgf_game.from_coarse_game_tree(tree) for tree in trees]


def moves_of(record):
    return [node.get_move() for node in record.get_main_sequence()[1:]]


def as_result(margin):
    """As SGF and GTP write it."""
    return f"{'B' if margin > 0 else 'W'}+{abs(margin):g}" if margin else "0"


def set_up(ask, size, komi):
    for command in (f"boardsize {size}", "clear_board", f"komi {komi}"):
        ask(command)


def check_game(record, game, ask):
    """Replays the SGF of `game` with both programs, and leaves it on GNU Go's board."""
    moves = moves_of(record)
    written = [(colour, common.format_vertex(point).lower()) for colour, point in moves]
    assert written == [(COLOURS[move["side"]], move["notation"]) for move in game["moves"]]

    board = boards.Board(record.get_size())
    set_up(ask, record.get_size(), record.get_komi())
    for colour, point in moves:
        ask(f"play {colour} {common.format_vertex(point)}")
        if point:
            board.play(*point, colour)

    marks = {"b": "X", "w": "O", None: "."}
    rows = ["".join(marks[board.get(row, column)] for column in range(board.side)) for row in range(board.side)]
    assert rows[::-1] == game["board"]["rows"]
    assert record.get_root().get("RE") == as_result(board.area_score() - record.get_komi())
    assert record.get_winner() == COLOURS.get(game["outcome"].get("winner"))


@pytest.mark.parametrize(("size", "komi", "count"), [(3, 0, 60), (5, -1, 60), (9, 7.5, 40), (19, 6.5, 2)])
def test_random_games_are_replayed_to_the_same_score(size, komi, count):
    games = play_match("db", *RANDOM_PLAYERS, f"--rules=go:size={size},komi={komi}", f"--games={count}", "--seed=1")
    assert len(games) == count
    with gnugo() as ask:
        for record, game in zip(read_sgf("db"), games, strict=True):
            assert (record.get_size(), record.get_komi()) == (size, komi)
            check_game(record, game, ask)


def test_gnugo_agrees_on_the_score_of_its_own_games():
    engine = f"{GNUGO} --seed 1"
    games = play_match("db", engine, engine, "--rules=go:size=9", "--games=6", "--random-opening=2", "--seed=1")
    with gnugo() as ask:
        for record, game in zip(read_sgf("db"), games, strict=True):
            check_game(record, game, ask)
            assert ask("final_score") == record.get_root().get("RE")


def random_turns(size, seed):
    """The turns of a random game, in which a player seldom passes."""
    rng = random.Random(seed)
    turns = []

    def choose(turn):
        turns.append(turn)
        points = [move for move in turn.legal_moves if move != "pass"]
        return rng.choice(points) if points and turn.ply < 150 and rng.random() > 0.05 else "pass"

    assert referee.play(choose, choose, rules=f"go:size={size}", timeout=60).reason == "rules"
    return turns


@pytest.mark.parametrize("size", [2, 3, 4, 9])
def test_gnugo_allows_the_same_moves(size):
    """On the small boards, positions often come again."""
    colours = {"X": "black", "O": "white"}
    with gnugo() as ask:
        for seed in range(6):
            set_up(ask, size, 7.5)
            for turn in random_turns(size, seed):
                for move in turn.history[-1:]:
                    ask(f"play {colours[move.side]} {move.text}")
                assert {*ask(f"all_legal {colours[turn.side]}").lower().split(), "pass"} == set(turn.legal_moves)
