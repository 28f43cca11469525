"""The examples of docs/reference/python.md, as they are printed."""

import re
import shlex
import sys
from pathlib import Path

import pytest

import referee
from support import EXAMPLES, ROOT, line_with, run, started

pytestmark = pytest.mark.usefixtures("as_installed")

PAGE = (ROOT / "docs" / "reference" / "python.md").read_text(encoding="utf-8")
BOT, LOCAL_GAME, CLIENT, SERVICE = re.findall(r"^```python\n(.*?)^```$", PAGE, re.DOTALL | re.MULTILINE)
_, BOT_COMMANDS = re.findall(r"^```sh\n(.*?)^```$", PAGE, re.DOTALL | re.MULTILINE)


def test_the_bot_runs_in_all_three_ways(address):
    Path("bot.py").write_text(BOT)
    commands = BOT_COMMANDS.replace("127.0.0.1:50051", address).replace(":6000", ":0").splitlines()
    on_stdin, connect, listen = [shlex.split(command, comments=True) for command in commands]
    assert re.search("Result: (a draw|minimax .* in a row)", run(*on_stdin))
    with started(*connect) as bot, referee.Client(address) as client:
        line_with("connected as alice", bot)
        assert client.wait(client.create_game("alice", "random").id).outcome.reason == referee.pb.END_REASON_RULES
    with started(*listen) as bot:
        assert line_with("listening on", bot).startswith("listening on http://127.0.0.1:")


def test_the_local_games():
    Path("bot.py").write_text(BOT)
    message, *players = run(sys.executable, "-c", LOCAL_GAME).splitlines()
    assert message.startswith("minimax (O) wins: ")
    assert len(players) == 3
    assert sum(float(line.split()[-1]) for line in players) == 0


def test_the_client(address):
    message, listed, _ = run(sys.executable, "-c", CLIENT, env={"REFEREE_SERVER": address}).splitlines()
    assert message.startswith("minimax (O) wins: ")
    assert " [1, 2, 3, " in listed


def test_the_service_is_the_one_that_is_tested():
    assert (EXAMPLES / "record_results.py").read_text().endswith(SERVICE)


def test_the_examples_have_sound_types():
    for name, text in {"bot": BOT, "local": LOCAL_GAME, "client": CLIENT}.items():
        Path(f"{name}.py").write_text(text)
    files = ["bot.py", "local.py", "client.py"]
    run(sys.executable, "-m", "mypy", "--strict", *files, env={"MYPYPATH": str(ROOT / "python")})
