"""`referee.play`: local games between functions and commands."""

import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import referee
from engines import GNUGO, STOCKFISH
from support import JSON_BOT, STARTER, example, run, until

pytestmark = pytest.mark.usefixtures("as_installed")

COUNTING = [sys.executable, Path(__file__).parent / "games" / "counting.py"]


def first(turn):
    return turn.legal_moves[0]


class UnprintableError(Exception):
    def __str__(self):
        return self.missing


def fail_unprintably():
    raise UnprintableError


def test_closures_and_lambdas_play_and_their_effects_are_seen():
    script = iter(["a1", "a2", "a3"])
    turns = []

    def recorder(turn):
        turns.append(turn)
        return f"c{len(turns)}"

    result = referee.play(lambda _: next(script), recorder, timeout=60)
    assert (result.winner, result.draw, result.reason, result.detail) == (0, False, "rules", "line")
    assert [(player.name, player.side, player.rank) for player in result.players] == [
        ("<lambda>", "X", 1),
        ("recorder", "O", 2),
    ]
    assert [move.text for move in result.moves] == ["a1", "c1", "a2", "c2", "a3"]
    assert turns[-1].history == result.moves[:3]
    assert turns[-1].board.rows == ["...", "X..", "X.O"]


def test_a_function_meets_commands_of_either_protocol():
    assert referee.play(first, STARTER, timeout=60).reason == "rules"
    assert referee.play(JSON_BOT, example("bot"), protocol="json", timeout=60).reason == "rules"
    assert referee.play("minimax", "minimax", timeout=60).draw


def test_a_function_meets_engines_in_their_own_protocols():
    result = referee.play(STOCKFISH, first, rules="chess", timeout=60, flags=["--set=a.depth=5"])
    assert (result.winner, result.detail, result.start_position) == (0, "checkmate", None)
    assert result.evaluations[0].depth == 5
    assert result.evaluations[-1].mate == 1
    assert set(result.evaluations[1::2]) == {None}

    result = referee.play(lambda _: "pass", GNUGO, rules="go:size=7", timeout=60)
    assert (result.winner, result.detail) == (1, "area")


def test_a_game_may_start_from_a_position_with_black_to_move():
    position = "6k1/8/8/8/8/8/r4PPP/6K1 b - - 0 30"
    turns = []

    def mate(turn):
        turns.append(turn)
        return "a2a1"

    result = referee.play(first, mate, rules="chess", start_position=position, opening=["g8g7", "g1h1"], timeout=60)
    assert (result.winner, result.detail, result.start_position) == (1, "checkmate", position)
    assert result.moves == [("O", "g8g7"), ("X", "g1h1"), ("O", "a2a1")]
    assert [(turn.start_position, turn.history) for turn in turns] == [(position, result.moves[:2])]


@pytest.mark.parametrize("rules", ["chess", "go:size=5"])
def test_a_bot_that_is_taken_for_an_engine_says_what_to_set(rules):
    result = referee.play(example("bot"), "random", rules=rules, timeout=60)
    assert result.players[0].forfeit == "player_failed"
    assert "--set a.protocol=json" in result.players[0].stderr
    result = referee.play(example("bot"), "random", rules=rules, timeout=60, flags=["--set", "a.protocol=json"])
    assert result.reason == "rules"


def test_a_path_is_a_command_and_a_list_of_players_is_not():
    program = Path("my bot")
    program.write_text(f"#!/bin/sh\nexec {STARTER}\n")
    program.chmod(0o755)
    assert referee.play(program, first, timeout=60).reason == "rules"
    with pytest.raises(TypeError, match="is no command"):
        referee.play([first, first])


def test_the_options_reach_the_game():
    options = {"rules": "laskermorris", "opening": ["h1 d1 r0", "h2 a1 r0"], "clock": 600, "increment": 0.5, "seed": 5}
    result = referee.play("random", "random", **options)
    assert result.moves[:2] == [("X", "h1 d1 r0"), ("O", "h2 a1 r0")]
    assert result.game["timeControl"] == {"initial": "600s", "increment": "0.500s"}
    assert result.seed == 5
    assert result.moves == referee.play("random", "random", **options).moves


def test_the_winner_is_the_player_whichever_side_it_draws():
    results = [referee.play(lambda _: "z9", "random", random_assignment=True, seed=seed) for seed in range(6)]
    assert {result.players[0].side for result in results} == {"X", "O"}
    assert {(result.winner, result.players[0].forfeit) for result in results} == {(1, "illegal_move")}


@pytest.mark.parametrize("count", [1, 8])
def test_a_rules_program_gives_points_to_one_to_eight(count):
    result = referee.play(*[first] * (count - 1), lambda _: "3", rules_command=COUNTING, timeout=60)
    assert [player.points for player in result.players] == [2] * (count - 1) + [6]
    assert result.winner == count - 1


@pytest.mark.parametrize(
    ("bot", "why"),
    [
        (lambda _: 1 / 0, r"test_package_local.py:\d+: ZeroDivisionError: division by zero"),
        (lambda _: sys.exit("enough"), "SystemExit: enough"),
        (lambda _: fail_unprintably(), "UnprintableError"),
        (lambda _: None, "TypeError: a bot must return its move as a str, and this one returned None"),
        (lambda _: "", "ValueError: a move must be one line"),
        (lambda _: "a1\nb2", "ValueError: a move must be one line"),
    ],
)
def test_a_function_that_fails_loses_and_says_why(bot, why):
    result = referee.play(bot, first, timeout=60)
    assert (result.winner, result.reason) == (1, "player_failed")
    assert re.match(rf"first \(O\) wins: <lambda> \(X\) failed: .*{why}", result.message), result.message
    assert "Traceback" in result.players[0].stderr


def test_the_message_tells_of_each_function_that_forfeits():
    result = referee.play(lambda _: 1 / 0, lambda _: "zz", first, first, rules="leduc", timeout=60)
    assert [player.forfeit for player in result.players] == ["player_failed", "illegal_move", None, None]
    assert "(X) failed: " in result.message
    assert '(O) sent "zz"' in result.message
    assert "stdout" not in result.message


def test_a_function_that_hangs_loses_on_time():
    release = threading.Event()
    result = referee.play(lambda _: release.wait() and "a1", "random", timeout=0.1, flags=["--set=a.startup=0"])
    release.set()
    assert (result.winner, result.reason) == (1, "timeout")
    assert result.message.endswith("allowed")


@pytest.mark.parametrize(
    ("players", "options", "complaint"),
    [
        ([first, "no-such-program"], {}, "no such program"),
        ([first, first], {"rules": "checkers"}, "checkers"),
        ([first, first, first], {}, "not 3"),
        ([first] * 9, {}, "1 to 8 players"),
        ([first, first], {"timeout": -1}, "--timeout"),
    ],
)
def test_a_game_that_cannot_be_played_raises_and_leaves_no_thread(players, options, complaint):
    with pytest.raises(referee.Error, match=complaint):
        referee.play(*players, **options)
    until(lambda: all(thread.name != "referee first" for thread in threading.enumerate()), "a thread is left")


def test_games_may_be_played_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: referee.play(first, first, rules="tron:size=6", timeout=60), range(8)))
    assert {result.reason for result in results} == {"rules"}


def test_the_example_runs_without_grpc():
    python, script = example("local_games")
    wins = [int(line.split()[-3]) for line in run(python, "-S", script).splitlines()]
    assert len(wins) == 3
    assert wins[0] > wins[2]
