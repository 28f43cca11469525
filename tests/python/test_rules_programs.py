"""Runs rules that are written in Python, under the real binary."""

import contextlib
import json
import os
import random
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import grpc
import pytest

from referee import pb, rpc
from support import REFEREE, ROOT, attempt, environment, play, run, serving, until

GAMES = Path(__file__).parent / "games"
DICE = shlex.join([sys.executable, str(GAMES / "dice.py")])
GUIDE = (ROOT / "docs" / "reference" / "rules-programs.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))


def write_config(**commands):
    tables = [f"[rules.{name}]\ncommand = {json.dumps(command)}\n" for name, command in commands.items()]
    Path("referee.toml").write_text("".join(tables))
    return ["--config", "referee.toml"]


@contextlib.contextmanager
def server_to_kill(*flags):
    """Yields a client, and ends the server with SIGKILL."""
    command = [REFEREE, "serve", "--listen", "127.0.0.1:0", "--no-web", "--store", "games.db", *flags]
    with subprocess.Popen(command, env=environment({}), stdout=subprocess.PIPE, text=True) as process:
        try:
            with grpc.insecure_channel(process.stdout.readline().split("://")[1].split()[0]) as channel:
                yield rpc.RefereeServiceStub(channel)
        finally:
            process.kill()


@contextlib.contextmanager
def client_of(*flags, env=None):
    with serving(*flags, env=env) as address, grpc.insecure_channel(address) as channel:
        yield rpc.RefereeServiceStub(channel)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


class RemoteGame:
    def __init__(self, server, rules="dice", players=2, seed=1):
        self.server = server
        request = pb.CreateGameRequest(rules=rules, seed=seed, more_players=[pb.Player()] * (players - 2))
        request.time_control.move_timeout.seconds = 600
        created = server.CreateGame(request)
        self.id = created.game.id
        self.tokens = [created.player1_token, created.player2_token, *created.more_tokens]

    def move(self, seat, move="roll"):
        """The mover's view after the move, or None if the move was refused."""
        try:
            request = pb.SubmitMoveRequest(game_id=self.id, seat_token=self.tokens[seat], move=move)
            return self.server.SubmitMove(request).board.drawing.text
        except grpc.RpcError:
            return None

    def get(self):
        return self.server.GetGame(pb.GetGameRequest(game_id=self.id)).game

    def turn(self, seat):
        updates = self.server.WatchGame(pb.WatchGameRequest(game_id=self.id, seat_token=self.tokens[seat]))
        turn = next(update.turn for update in updates if update.HasField("turn"))
        updates.cancel()
        return turn


def test_the_guides_game_and_commands_work_as_printed():
    Path("nim.py").write_text(re.search(r"```python\n(.*?)```", GUIDE, re.DOTALL)[1])
    commands = re.search(r"```sh\n(.*?)```", GUIDE, re.DOTALL)[1]
    path = f"{REFEREE.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    output = run("sh", "-eu", stdin=commands, env={"PATH": path})
    assert "nim (program) is OK." in output

    won = play("minimax", "random", "--rules-command", f"{sys.executable} nim.py", "--rules", "nim:stones=7")
    assert (won.rules, won.moves[0].notation, won.outcome.winner) == ("nim:stones=7", "3", pb.SIDE_X)


@pytest.mark.parametrize("name", ["race", "bids"])
def test_a_class_and_a_script_give_the_same_games(name):
    def transcript(server, rules, seed):
        rng = random.Random(seed)
        game = RemoteGame(server, rules, players=4)
        told = []
        while (now := game.get()).state != pb.GAME_STATE_FINISHED:
            seat = now.current_turn.side - 1
            turn = game.turn(seat)
            told.append((turn.side, list(turn.legal_moves), turn.board, turn.observation, list(turn.new_moves)))
            if rng.random() < 0.1:
                with contextlib.suppress(grpc.RpcError):
                    server.Resign(pb.ResignRequest(game_id=game.id, seat_token=rng.choice(game.tokens)))
            else:
                game.move(seat, rng.choice(turn.legal_moves))
            until(lambda: (now := game.get()).HasField("current_turn") or now.HasField("outcome"), "a step hangs")
        return told, now.board, now.kind, now.outcome

    config = write_config(**{name: shlex.join([sys.executable, str(GAMES / "twins.py"), name])})
    with client_of(*config, "--rules-dir", GAMES) as server:
        for seed in range(30):
            assert transcript(server, name, seed) == transcript(server, f"{name}-script", seed), seed


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raise", r"dice\.py:\d+: ValueError: no such die"),
        ("exit", r"ended with no reply \(exit status: 3\)"),
        ("hang", "no reply within 5 s"),
        ("junk", "not json"),
        ("flood", "over the limit of 8 MiB"),
        ("bad-view", "a row of the view"),
    ],
)
def test_a_failure_aborts_only_its_own_game(fault, cause):
    with client_of(*write_config(dice=DICE)) as server:
        control, bystander, broken = (RemoteGame(server) for _ in range(3))
        expected = [control.move(ply % 2) for ply in range(6)]
        seen = [bystander.move(ply % 2) for ply in range(3)]

        assert broken.move(0, fault) is None
        outcome = broken.get().outcome
        assert (outcome.reason, outcome.detail) == (pb.END_REASON_ABORTED, "rules_error")
        assert re.search(cause, outcome.message), outcome.message
        assert outcome.message.endswith(f"X plays {fault}")
        assert "plays roll" not in outcome.message

        assert seen + [bystander.move(ply % 2) for ply in range(3, 6)] == expected
        assert bystander.get().outcome.places == control.get().outcome.places


def test_one_process_serves_all_games_and_killing_it_loses_none():
    Path("pids").touch()
    with client_of(*write_config(dice=DICE)) as server:
        games = [RemoteGame(server, seed=seed) for seed in range(40)]
        (pid,) = {json.loads(game.turn(0).observation)["pid"] for game in games}
        Path("pids").unlink()
        games = [RemoteGame(server, seed=seed) for seed in range(40)]
        first_dice = [game.move(0) for game in games]
        assert len(set(first_dice)) == 40

        os.kill(pid, signal.SIGKILL)
        until(lambda: not is_running(pid), "the program lives on")
        assert all(game.move(1) for game in games)


def test_a_replay_that_differs_aborts_the_game():
    with client_of(*write_config(dice=DICE)) as server:
        game = RemoteGame(server)
        game.move(0)
        Path("loaded").touch()
        RemoteGame(server).move(0, "exit")
        assert game.move(1) is None
        assert "comes to another position at step 1" in game.get().outcome.message


def test_games_resume_after_a_restart_and_open_with_the_program_gone():
    with server_to_kill(*write_config(dice=DICE)) as server:
        control, resumed, changed, orphaned = (RemoteGame(server) for _ in range(4))
        expected = [control.move(ply % 2) for ply in range(6)]
        for game in (resumed, changed):
            game.move(0)
            game.move(1)

    with server_to_kill(*write_config(dice=DICE)) as resumed.server:
        assert [resumed.move(ply % 2) for ply in range(2, 6)] == expected[2:]
        finished = resumed.get()

    Path("loaded").touch()
    with server_to_kill(*write_config(dice=DICE)) as changed.server:
        until(lambda: changed.get().HasField("outcome"), "the game goes on")
        assert "comes to another position at ply 1" in changed.get().outcome.message

    with server_to_kill() as resumed.server:
        orphaned.server = resumed.server
        assert resumed.get() == finished
        until(lambda: orphaned.get().HasField("outcome"), "the game goes on")
        assert "no program of this name is running here" in orphaned.get().outcome.message
    assert finished.id in run(REFEREE, "export", "--store", "games.db")
    assert b"dice.py" not in b"".join(path.read_bytes() for path in Path().glob("games.db*"))


def test_a_resumed_game_is_aborted_if_only_an_observation_differs():
    Path("pids").touch()
    with server_to_kill(*write_config(dice=DICE)) as server:
        game = RemoteGame(server)
    with server_to_kill(*write_config(dice=DICE)) as game.server:
        until(lambda: game.get().HasField("outcome"), "the game goes on")
        assert "comes to another position at ply 0" in game.get().outcome.message


def test_a_program_that_describes_another_game_takes_over_none():
    source = (GAMES / "dice.py").read_text()
    Path("game.py").write_text(source)
    config = write_config(dice=f"{sys.executable} game.py")
    with server_to_kill(*config) as server:
        crashed, resumed, running = (RemoteGame(server) for _ in range(3))
        Path("game.py").write_text(source.replace("hidden = True", "hidden = False"))
        crashed.move(0, "exit")
        assert running.move(0) is None
        assert "now describes another game" in running.get().outcome.message
    with server_to_kill(*config) as resumed.server:
        until(lambda: resumed.get().HasField("outcome"), "the game goes on")
        assert "now describes another game" in resumed.get().outcome.message


def test_what_a_library_prints_in_one_game_is_not_told_in_another():
    printing = 'import ctypes; ctypes.CDLL(None).puts(b"a secret")'
    source = (GAMES / "dice.py").read_text().replace('print("a stray line")', printing)
    Path("game.py").write_text(source.replace("os._exit(3)", "sys.exit(3)"))
    with client_of(*write_config(dice=f"{sys.executable} game.py")) as server:
        game = RemoteGame(server)
        game.move(0, "exit")
        assert game.get().outcome.message.endswith("its stderr ends: X plays exit")


def test_a_hung_program_dies_with_the_server():
    Path("pids").touch()
    with server_to_kill(*write_config(dice=DICE)) as server:
        game = RemoteGame(server)
        pid = json.loads(game.turn(0).observation)["pid"]
        call = server.SubmitMove.future(pb.SubmitMoveRequest(game_id=game.id, seat_token=game.tokens[0], move="hang"))
        until(Path("hung").exists, "the move is not played")
        assert not call.done()
    until(lambda: not is_running(pid), "the program lives on")


def test_a_program_is_given_no_api_key():
    Path("pids").touch()
    Path("bot.py").write_text(
        "import json, sys\nfor line in sys.stdin:\n"
        "    print('leak' if json.loads(line)['observation']['has_key'] else 'roll', flush=True)"
    )
    env = {"REFEREE_API_KEYS": "organizer:a-long-key-of-the-host"}
    game = play(f"{sys.executable} bot.py", "random", "--rules-command", DICE, env=env)
    assert game.outcome.reason == pb.END_REASON_RULES


def test_numpy_draws_from_the_seed_too():
    source = (GAMES / "dice.py").read_text().replace("import random\n", "import numpy\n")
    Path("game.py").write_text(source.replace("random.randint(", "numpy.random.randint("))
    command = ["random", "random", "--rules-command", f"{sys.executable} game.py", "--seed"]
    first, again, other = (play(*command, seed).outcome.places for seed in "112")
    assert first == again != other


def test_a_game_may_have_more_plies_than_a_script_may():
    assert len(play("random", "random", "--rules-command", DICE, "--rules", "plies=10001").moves) == 10_001


def test_a_tournament_file_runs_its_command_in_its_own_folder_and_resumes():
    Path("course").mkdir()
    Path("course/dice.py").write_text((GAMES / "dice.py").read_text())
    Path("course/cup.toml").write_text(
        f'rules_command = "{sys.executable} dice.py"\nrules = "plies=2"\nformat = "round-robin"\nseed = 1\n'
        '[agents]\na = "random"\nb = "random"\nc = "random"\n'
    )
    command = [REFEREE, "tournament", "course/cup.toml", "--store", "cup.db", "--json"]
    first = json.loads(run(*command))
    assert (first["rules"], first["gamesPlayed"]) == ("dice:plies=2", 6)
    assert json.loads(run(*command))["standings"] == first["standings"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (("random.randint(", "random.SystemRandom().randint("), "the game differs between two runs"),
        (("    chance = True\n", ""), "must set `chance = True`"),
        (("    hidden = True\n", "    hiden = True\n"), "is `hidden` meant?"),
        (('"fault": None}', '"fault": None, "file": sys.stdin}'), "cannot pickle"),
        (("def view(", "def draw("), "Dice needs a method `view`"),
        (("class Dice(Rules):", "class Dice(Rules):\n    name = 'pig'"), "as a built-in game is"),
        (("import time\n", "import tiem\n"), "No module named 'tiem'"),
    ],
)
def test_rules_check_names_a_mistake(change, expected):
    Path("game.py").write_text((GAMES / "dice.py").read_text().replace(*change))
    done = attempt(REFEREE, "rules", "check", "--rules-command", f"{sys.executable} game.py", "plies=4", "--games", "2")
    assert expected in done.stdout + done.stderr


def test_rules_check_finds_state_that_games_share():
    source = re.search(r"```python\n(.*?)```", GUIDE, re.DOTALL)[1]
    source = source.replace('return {"stones": params["stones"]}', 'self.stones = params["stones"]; return {}')
    Path("nim.py").write_text(re.sub(r"state\[.stones.\]", "self.stones", source))
    done = attempt(REFEREE, "rules", "check", "--rules-command", f"{sys.executable} nim.py", "stones=10")
    assert "such as an attribute of `self`" in done.stderr
