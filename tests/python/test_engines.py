"""Debian's Stockfish, Ethereal and GNU Go: in matches, in the sandbox, and through `referee connect`."""

import contextlib
import json
import shlex
from pathlib import Path

import pytest

import referee
from engines import ETHEREAL, GNUGO, LONG_CLOCK, STOCKFISH, export, play_match
from referee import pb
from support import REFEREE, attempt, line_with, run, serving, started

pytestmark = pytest.mark.usefixtures("as_installed")

in_and_out_of_the_sandbox = pytest.mark.parametrize("sandbox", [[], ["--sandbox"]], ids=["unsandboxed", "sandboxed"])

ORGANIZER = "the-long-key-of-the-organizer"
CONTEST = f"""
[keys.host]
key = "{ORGANIZER}"
role = "organizer"

[ladders.main]
rules = "{{rules}}"
clock = "{LONG_CLOCK}"
pause = "1h"
"""


def evaluations_in(game):
    """Those of the moves that the players chose."""
    return [move.get("evaluation", {}) for move in game["moves"] if "thinkTime" in move]


@in_and_out_of_the_sandbox
def test_stockfish_and_ethereal_play_a_match(sandbox):
    settings = ["--set=a.depth=6", "--set=b.depth=3", "--set=option.Hash=8", "--set=a.option.Skill Level=20"]
    flags = ["--rules=chess", "--games=4", "--random-opening=2", "--seed=1", *settings, *sandbox]
    games = play_match("db", STOCKFISH, ETHEREAL, *flags)
    assert [game["outcome"]["reason"] for game in games] == ["END_REASON_RULES"] * 4
    for game in games:
        first, second, *_ = evaluations = evaluations_in(game)
        assert {first["depth"], second["depth"]} == {3, 6}
        assert all("centipawns" in it or "mate" in it for it in evaluations)
        if game["outcome"]["detail"] == "checkmate":
            assert evaluations[-1]["mate"] == 1


@in_and_out_of_the_sandbox
def test_gnugo_plays_itself(sandbox):
    games = play_match("db", GNUGO, GNUGO, "--rules=go:size=9", "--games=2", "--concurrency=1", *sandbox)
    assert [game["outcome"]["detail"] for game in games] == ["area"] * 2
    for game in games:
        moves = [move["notation"] for move in game["moves"]]
        assert len(moves) > 20
        assert moves[-2:] == ["pass", "pass"]


def test_a_match_is_adjudicated_by_the_scores_of_both_engines():
    Path("book.epd").write_text("4k3/pppp4/8/8/8/8/PPPPPPPP/RNBQKBNR w KQ -\n")
    flags = ["--rules=chess", "--games=2", "--openings=book.epd", "--set=depth=4"]
    games = play_match("db", STOCKFISH, ETHEREAL, *flags, "--adjudicate-win=score=600,moves=3")
    endings = [(game["outcome"]["winner"], game["outcome"]["detail"], len(game["moves"])) for game in games]
    assert endings == [("SIDE_X", "adjudicated", 6)] * 2


@pytest.mark.parametrize(
    ("engine", "rules", "setting", "complaint"),
    [
        (STOCKFISH, "chess", "option.Hsah=8", "Hsah"),
        (ETHEREAL, "chess", "option.Skill Level=3", "Skill Level"),
        (STOCKFISH, "chess", "option.Skill Level=21", "from 0 to 20"),
        (GNUGO, "go:size=9", "option.levle=1", "levle"),
    ],
)
@pytest.mark.parametrize("command", [["play"], ["match", "--games=2"]], ids=["play", "match"])
def test_a_bad_option_is_an_error_before_the_first_game(command, engine, rules, setting, complaint):
    done = attempt(REFEREE, *command, engine, "random", "--rules", rules, f"--set=a.{setting}")
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert complaint in done.stderr


@contextlib.contextmanager
def contest(rules, engines, *flags):
    """A server with a store and a ladder, to which each team connects its engine. Yields the organizer's client."""
    Path("contest.toml").write_text(CONTEST.format(rules=rules))
    with contextlib.ExitStack() as stack:
        address = stack.enter_context(serving("--config", "contest.toml", "--store", "db"))
        server = {"REFEREE_SERVER": f"http://{address}"}
        for team, engine in engines.items():
            key = run(REFEREE, "keys", "add", team, "--role", "team", env=server | {"REFEREE_API_KEY": ORGANIZER})
            command = [REFEREE, "connect", "--name", team, "--rules", rules, *flags, "--", *shlex.split(engine)]
            line_with(
                "connected", stack.enter_context(started(*command, env=server | {"REFEREE_API_KEY": key.strip()}))
            )
        yield stack.enter_context(referee.Client(address, api_key=ORGANIZER))


def first_pairing(client):
    results = client.results(ladder="main")
    return [client.game(next(results).game.id) for _ in range(2)]


def test_connected_chess_engines_play_on_a_ladder():
    with contest("chess", {"stockfish": STOCKFISH, "ethereal": ETHEREAL}, "--ladder=main", "--set=depth=3") as client:
        for game in first_pairing(client):
            assert game.outcome.reason == pb.END_REASON_RULES, game.outcome.message
            assert {game.player1.bot, game.player2.bot} == {"stockfish", "ethereal"}
            played = [move for move in game.moves if move.HasField("think_time")]
            assert [move.evaluation.depth for move in played[:2]] == [3, 3]


def test_connected_go_engines_play_on_a_ladder():
    with contest("go:size=7", {"reds": GNUGO, "blues": GNUGO}, "--ladder=main") as client:
        for game in first_pairing(client):
            assert game.outcome.detail == "area", game.outcome.message
            assert {game.player1.bot, game.player2.bot} == {"reds", "blues"}


def test_the_scores_of_a_connected_engine_are_hidden_until_the_game_has_ended():
    position = "6k1/8/8/8/8/8/r4PPP/2R3K1 b - - 0 30"
    with contest("chess", {"stockfish": STOCKFISH}, "--set=depth=4") as client:
        game = client.create_game(None, "stockfish", rules="chess", start_position=position, timeout=600)
        token = game.tokens[0]
        turns = client.turns(game.id, token)
        turn = next(turns)
        assert (turn.start_position, [move.side for move in turn.history]) == (position, ["O"])
        client.submit_move(turn, token, turn.legal_moves[0], evaluation=referee.Evaluation(centipawns=0, depth=77))
        next(turns)

        running = client.game(game.id, token=token)
        assert [move.HasField("evaluation") for move in running.moves] == [False] * 3
        assert "evaluation" not in export("db", "jsonl")
        client.service.Resign(pb.ResignRequest(game_id=game.id, seat_token=token))
        assert [move.evaluation.depth for move in client.wait(game.id).moves] == [4, 77, 4]
    assert evaluations_in(json.loads(export("db", "jsonl")))[1] == {"centipawns": 0, "depth": 77}


def test_connect_refuses_an_unknown_option():
    with serving() as address:
        flags = ["--server", f"http://{address}", "--name=stockfish", "--rules=chess", "--set=option.Hsah=8"]
        done = attempt(REFEREE, "connect", *flags, "--", STOCKFISH)
    assert done.returncode == 2
    assert "Hsah" in done.stderr
