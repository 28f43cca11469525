"""One function as a bot on stdin, on a Play stream and as an endpoint."""

import contextlib
import itertools
import json
import shlex
import signal
import sys
from pathlib import Path

import pytest

import referee
from proxy import Proxy
from referee import pb
from support import REFEREE, attempt, killable_server, line_with, run, serving, started, until
from web import make_certificate

pytestmark = pytest.mark.usefixtures("as_installed")

BOT = [sys.executable, str(Path(__file__).with_name("scripted_bot.py"))]
COUNTING = [sys.executable, str(Path(__file__).parent / "games" / "counting.py")]
WAYS = ["piped", "connected", "endpoint"]
NETWORKED = WAYS[1:]
BLACK_TO_MOVE = "4k3/8/8/8/8/8/8/R3K3 b - - 90 60"


@contextlib.contextmanager
def connected(address, *flags, env=None):
    with started(*BOT, "--name", "connected", "--server", address, *flags, env=env) as bot:
        line_with("connected as connected", bot)
        yield bot


@contextlib.contextmanager
def endpoint(address="127.0.0.1:0", env=None):
    with started(*BOT, "--listen", address, env=env) as bot:
        yield bot, line_with("listening on", bot).split()[-1]


def write_config(text):
    Path("referee.toml").write_text(text)
    return ["--config", "referee.toml"]


@contextlib.contextmanager
def server_with(way, more_config=""):
    """Yields a client of a server that has the bot under the name `way`, and the bot's process if it has one."""
    with contextlib.ExitStack() as stack:
        bot = None
        config = ""
        if way == "piped":
            config = f'[bots.piped]\ncommand = {json.dumps(shlex.join(BOT))}\nprotocol = "json"\n'
        if way == "endpoint":
            bot, url = stack.enter_context(endpoint())
            config = f'[bots.endpoint]\naddress = "{url}"\n'
        address = stack.enter_context(serving(*write_config(config + more_config), "--max-processes", "16"))
        if way == "connected":
            bot = stack.enter_context(connected(address, "--concurrency", "8"))
        yield stack.enter_context(referee.Client(address)), bot


def logged_turns():
    log = Path("turns")
    return [json.loads(line) for line in log.read_text().splitlines(True) if line[-1] == "\n"] if log.exists() else []


def start_slow_game(client, bot):
    """A game in which the bot is thinking, until the returned file is removed."""
    hold = Path("wait in connect4")
    hold.touch()
    game = client.create_game(bot, "random", rules="connect4", timeout=60)
    until(logged_turns, "the bot has had no turn")
    return game, hold


def assert_played_out(client, game):
    outcome = client.wait(game.id).outcome
    assert outcome.reason == pb.END_REASON_RULES, outcome.message
    assert not any(place.forfeit for place in outcome.places), outcome


def test_the_turns_are_the_same_in_all_three_ways_for_every_kind_of_game():
    games = [
        ("tictactoe", 2, {"opening": ["b2", "a1", "c3"], "clock": 600, "increment": 1.5}),
        ("laskermorris", 2, {}),
        ("kalah:seeds=2", 2, {}),
        ("ultimate", 2, {}),
        ("chess", 2, {"start_position": BLACK_TO_MOVE, "opening": ["e8d8"]}),
        ("go:size=9", 2, {"opening": ["j9"]}),
        ("pig:target=10", 3, {}),
        ("leduc", 4, {}),
        ("tron:size=6", 4, {}),
        ("battleship", 2, {}),
        ("counting", 1, {}),
        ("counting", 8, {}),
    ]
    seen = {}
    for way in WAYS:
        seen[way] = []
        with server_with(way, f"[rules.counting]\ncommand = {json.dumps(shlex.join(COUNTING))}\n") as (client, _):
            for rules, players, options in games:
                game = client.create_game(*[way] * players, rules=rules, seed=1, timeout=60, **options)
                assert_played_out(client, game)
                turns = sorted(logged_turns(), key=lambda turn: turn["ply"])
                Path("turns").unlink()
                for turn in turns:
                    assert turn.pop("game_id") == game.id
                    assert 0 < turn.pop("time_left") <= 60
                    clock = turn.pop("clock")
                    assert 500 < clock < 700 if "clock" in options else clock is None
                seen[way] += turns

    assert seen["piped"][0]["history"] == [["X", "b2"], ["O", "a1"], ["X", "c3"]]
    assert seen["piped"][0]["increment"] == 1.5
    chess, go = (next(turn for turn in seen["piped"] if turn["rules"].startswith(name)) for name in ("chess", "go"))
    assert (chess["start_position"], chess["side"], chess["history"]) == (BLACK_TO_MOVE, "X", [["O", "e8d8"]])
    assert referee.Board(*go["board"]).columns == "abcdefghj"
    assert any(not turn["legal_moves"] and turn["observation"] for turn in seen["piped"])
    for way in NETWORKED:
        for piped, networked in zip(seen["piped"], seen[way], strict=True):
            assert networked == piped


@pytest.mark.parametrize("way", WAYS)
def test_an_exception_loses_only_its_game_and_says_why(way):
    Path("raise in kalah").touch()
    with server_with(way) as (client, _):
        lost = client.wait(client.create_game(way, "random", rules="kalah", timeout=60).id)
        assert_played_out(client, client.create_game(way, "random", timeout=60))
    assert lost.outcome.reason == pb.END_REASON_PLAYER_FAILED
    explanation = lost.player1.stderr_tail if way == "piped" else lost.outcome.message
    assert "KeyError: 'no such point'" in explanation
    assert "scripted_bot.py" in explanation


def test_a_move_too_long_for_the_stream_loses_only_its_game():
    Path("ramble in kalah").touch()
    with server_with("connected") as (client, _):
        lost = client.wait(client.create_game("connected", "random", rules="kalah", timeout=20).id)
        assert "at most 4096 bytes" in lost.outcome.message
        assert_played_out(client, client.create_game("connected", "random", timeout=60))


@pytest.mark.parametrize("way", NETWORKED)
def test_a_slow_move_holds_up_no_other_game(way):
    with server_with(way) as (client, _):
        slow, hold = start_slow_game(client, way)
        assert_played_out(client, client.create_game(way, way, timeout=60))
        assert not client.game(slow.id).moves
        hold.unlink()
        assert_played_out(client, slow)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_connected_bot_finishes_its_games_before_it_stops(stop):
    with server_with("connected") as (client, bot):
        game, hold = start_slow_game(client, "connected")
        bot.send_signal(stop)
        line_with("taking no new games", bot)
        hold.unlink()
        assert_played_out(client, game)
        assert bot.wait(timeout=30) == 0


def test_a_bot_that_is_stopping_comes_back_for_a_game_in_which_it_has_had_no_turn():
    with serving() as address, Proxy(address) as proxy, connected(proxy.address) as bot:
        client = referee.Client(address)
        game = client.create_game(None, "connected", timeout=60)
        turns = client.turns(game.id, game.tokens[0])
        first = next(turns)
        bot.terminate()
        line_with("taking no new games", bot)
        proxy.cut()
        line_with("connected as", bot)
        for turn in itertools.chain([first], turns):
            client.submit_move(turn, game.tokens[0], turn.legal_moves[0])
        assert_played_out(client, game)
        assert bot.wait(timeout=30) == 0


def test_an_idle_bot_stops_together_with_its_server():
    with started(REFEREE, "serve", "--listen", "127.0.0.1:0", "--no-web") as server:
        address = line_with("listening on", server).split()[2]
        with connected(address) as bot:
            server.terminate()
            bot.terminate()
            assert bot.wait(timeout=30) == 0


SIGNALLED_WHILE_LOGGING = """
import io, signal, sys, referee

class Raw(io.FileIO):
    def write(self, data):
        if b"connected as" in bytes(data):
            signal.raise_signal(signal.SIGTERM)
        return super().write(data)

sys.stderr = io.TextIOWrapper(io.BufferedWriter(Raw(2, "w")), line_buffering=True)
referee.run(print)
"""


def test_a_signal_may_come_while_a_bot_writes_its_log(address):
    done = attempt(sys.executable, "-c", SIGNALLED_WHILE_LOGGING, "--name", "logger", "--server", address)
    assert done.returncode == 0
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("way", NETWORKED)
def test_a_second_signal_stops_a_bot_that_is_stuck(way):
    with server_with(way) as (client, bot):
        start_slow_game(client, way)
        bot.terminate()
        line_with("taking no new", bot)
        bot.terminate()
        assert bot.wait(timeout=30) == 130


def test_an_endpoint_is_replaced_in_the_middle_of_a_game():
    with endpoint() as (bot, url), serving(*write_config(f'[bots.carol]\naddress = "{url}"\n')) as address:
        client = referee.Client(address)
        game, hold = start_slow_game(client, "carol")
        bot.terminate()
        line_with("taking no new", bot)
        hold.unlink()
        assert bot.wait(timeout=30) == 0
        with endpoint(url.partition("://")[2]):
            assert_played_out(client, game)
    assert [turn["ply"] for turn in logged_turns()].count(0) == 1


@pytest.mark.parametrize(("token", "reason"), [("right", pb.END_REASON_RULES), ("wrong", pb.END_REASON_PLAYER_FAILED)])
def test_an_endpoint_checks_its_token(token, reason):
    with endpoint(env={"REFEREE_BOT_TOKEN": "right"}) as (_, url):
        config = write_config(f'[bots.carol]\naddress = "{url}"\ntoken = "{token}"\n')
        with serving(*config) as address, referee.Client(address) as client:
            assert client.wait(client.create_game("carol", "random", timeout=60).id).outcome.reason == reason


SERVES_TLS = """
import grpc, pathlib, sys, referee
key, chain = (pathlib.Path(name).read_bytes() for name in sys.argv[1:])
referee.serve(lambda turn: turn.legal_moves[0], "127.0.0.1:0", tls=grpc.ssl_server_credentials([(key, chain)]))
"""


def test_serve_has_tls_and_takes_its_token_from_the_environment(tmp_path):
    certificate, key = make_certificate(tmp_path)
    with started(sys.executable, "-c", SERVES_TLS, key, certificate, env={"REFEREE_BOT_TOKEN": "right\n"}) as bot:
        table = f'address = "{line_with("listening on", bot).split()[-1]}"\nca_cert = "{certificate}"\n'
        config = write_config(f'[bots.carol]\n{table}token = "right"\n[bots.stranger]\n{table}')
        with serving(*config) as address, referee.Client(address) as client:
            assert_played_out(client, client.create_game("carol", "random", timeout=60))
            refused = client.wait(client.create_game("stranger", "random", timeout=60).id)
    assert "lacks this bot's token" in refused.outcome.message


def test_a_turn_that_comes_again_on_a_new_stream_is_thought_about_once(address):
    with Proxy(address) as proxy, connected(proxy.address) as bot, referee.Client(address) as client:
        game, hold = start_slow_game(client, "connected")
        proxy.cut()
        line_with("connected as", bot)
        hold.unlink()
        assert_played_out(client, game)
    plies = [turn["ply"] for turn in logged_turns()]
    assert plies == sorted(set(plies))


def test_a_game_goes_on_after_the_server_is_killed():
    with contextlib.ExitStack() as stack:
        with killable_server("--store", "games.db") as address:
            stack.enter_context(connected(address))
            client = stack.enter_context(referee.Client(address))
            game, hold = start_slow_game(client, "connected")
        hold.unlink()
        with killable_server("--store", "games.db", address=address):
            assert_played_out(client, game)


def test_it_keeps_its_name_through_a_restart_and_from_other_users():
    with serving() as address:
        for _ in range(2):
            with connected(address):
                pass
        other_user = {"XDG_STATE_HOME": str(Path("other").resolve())}
        rival = attempt(*BOT, "--name", "connected", "--server", address, env=other_user)
    assert rival.returncode == 1
    assert "error: BOT_NAME_TAKEN" in rival.stderr


def test_it_stops_at_once_while_it_has_no_server_and_no_game(address):
    with Proxy(address) as proxy, proxy.outage(), started(*BOT, "--name", "a", "--server", proxy.address) as bot:
        line_with("will try again", bot)
        bot.terminate()
        assert bot.wait(timeout=30) == 0


def test_its_flags_reach_the_server_and_it_is_rated_on_a_ladder():
    ladder = '[ladders.main]\nrules = "tictactoe"\ntimeout = "60s"\nbots = ["random"]\n'
    flags = ["--ladder", "main", "--rules", "tictactoe", "--concurrency", "3", "--bot-version", "v2"]
    with serving(*write_config(ladder)) as address, connected(address, *flags, "--accept-challenges"):
        client = referee.Client(address)
        (info,) = [bot for bot in client.service.ListBots(pb.ListBotsRequest()).bots if bot.name == "connected"]
        rated = until(lambda: list(client.games(ladder="main", state="finished")), "no game has been rated")[-1]
    assert (info.capacity, list(info.rules), info.accepts_challenges) == (3, ["tictactoe"], True)
    assert {rated.player1.bot_version, rated.player2.bot_version} == {"v2", ""}


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--ladder", "main"], "--name --listen is required"),
        (["--listen", "6000"], "not an address"),
        (["--listen", "127.0.0.1:0", "--ladder", "main"], "no other flag"),
        (["--name", "a", "--concurrency", "0"], "must be from 1"),
        (["--name", "a", "--server", "ftp://127.0.0.1:1"], "not a URL"),
        (["--name", "a", "--server", "https://127.0.0.1:1", "--ca-cert", "missing.pem"], "missing.pem"),
    ],
)
def test_a_bad_flag_is_named(flags, complaint):
    done = attempt(*BOT, *flags)
    assert done.returncode != 0
    assert complaint in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_what_a_bot_on_stdin_prints_goes_to_stderr(monkeypatch, unbuffered):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    result = referee.play(BOT, "random", protocol="json", timeout=60)
    assert result.reason == "rules", result.message
    assert result.players[0].stderr.startswith("a stray line while importing\na stray line\na stray line from C\n")


def test_a_bot_on_stdin_says_that_it_needs_the_json_protocol():
    assert "--protocol json" in referee.play(BOT, "random", timeout=60).message


def test_a_process_that_a_match_reuses_starts_each_history_afresh():
    run("referee", "match", shlex.join(BOT), "random", "--protocol=json", "--set=a.reuse=true", "--games=6")
    turns = logged_turns()
    assert len({turn["game_id"] for turn in turns}) == 6
    assert all(len(turn["history"]) == turn["ply"] for turn in turns)


def test_a_bot_on_stdin_imports_nothing_heavy():
    program = "import referee, sys; referee.run(print); print(*sys.modules)"
    modules = set(attempt(sys.executable, "-S", "-c", program).stderr.split())
    assert "referee._run" in modules
    assert not modules & {"grpc", "google", "argparse", "dataclasses", "logging", "subprocess"}


def test_without_grpc_a_networked_bot_says_what_to_install():
    done = attempt(sys.executable, "-S", BOT[1], "--name", "a")
    assert done.stderr == "error: this part of referee needs its `grpc` extra: pip install grpcio protobuf\n"
