"""Plays Kaggle's environments and agents under the real binary, and checks them against Kaggle's own runner."""

import itertools
import json
import os
import random
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from referee import pb
from support import REFEREE, ROOT, attempt, play, run

AGENTS = Path(__file__).parent / "kaggle_agents"
MAIN = str(AGENTS / "main.py")
BRIDGE = [sys.executable, "-m", "referee.kaggle"]


@pytest.fixture(autouse=True)
def _package_is_importable(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))


def rules(words):
    return f"{shlex.join(BRIDGE)} {words}"


def runner(agent):
    return shlex.join([sys.executable, "-m", "referee.kaggle.agent", agent])


def write_agent(body, name="agent.py"):
    """It takes only the observation."""
    Path(name).write_text(f"def act(obs):\n    {body}\n")
    return name


def places(game):
    return sorted(game.outcome.places, key=lambda place: place.side)


def play_under_both(name, agents, **settings):
    """The referee's game, and the steps of Kaggle's own runner with the same draws."""
    with pytest.MonkeyPatch.context() as patch:
        # Kaggle would replace some of OpenSpiel's games, for the other tests in this process too.
        patch.setitem(sys.modules, "pyspiel", None)
        import kaggle_environments

    words = " ".join(f"{key}={value}" for key, value in settings.items())
    command = shlex.join(["sh", "-c", f"tee calls | {rules(f'{name} {words} --players {len(agents)}')}"])
    game = play(*map(runner, agents), "--rules-command", command, "--seed", "1")
    calls = map(json.loads, Path("calls").read_text().splitlines())
    seed = [call["seed"] for call in calls if call["call"] == "start"][-1]

    random.seed(f"{seed}:0")
    env = kaggle_environments.make(name, settings)
    step = env.step

    def seeded_step(*arguments):
        random.seed(f"{seed}:{len(env.steps)}")
        return step(*arguments)

    env.step = seeded_step
    return game, env.run(agents)


@pytest.mark.parametrize(
    ("name", "agents", "settings"),
    [
        ("connectx", [MAIN, MAIN], {}),
        ("connectx", [MAIN, MAIN], {"rows": 8, "columns": 9, "inarow": 5}),
        ("rps", [MAIN, "statistical"], {"tieRewardThreshold": 1}),
        ("hungry_geese", [MAIN] * 4, {}),
        ("halite", [MAIN] * 2, {"randomSeed": 1}),
        ("halite", [MAIN] * 4, {"episodeSteps": 40, "size": 9, "randomSeed": 2}),
    ],
)
def test_deterministic_agents_make_the_same_moves_for_the_same_rewards(name, agents, settings):
    game, steps = play_under_both(name, agents, **settings)
    actions = [
        (index + 1, agent.action)
        for before, after in itertools.pairwise(steps)
        for index, agent in enumerate(after)
        if before[index].status == "ACTIVE"
    ]
    moves = [
        (move.side, move.notation if move.notation.isalpha() else json.loads(move.notation)) for move in game.moves
    ]
    assert len(moves) > 6
    assert moves == actions
    assert [place.points for place in places(game)] == [agent.reward for agent in steps[-1]]


@pytest.mark.parametrize(
    ("name", "body", "why"),
    [
        ("connectx", "return 7", "7"),
        ("connectx", "return '3'", "3"),
        ("connectx", "return 1 // 0", "ZeroDivisionError"),
        ("connectx", "return __import__('numpy').int64(3)", "int64 is not JSON serializable"),
        ("rps", "return 3", "3"),
        ("hungry_geese", "return 'north'", "north"),
        ("halite", "return {'0-1': 'UP'}", "'UP' is not one of"),
    ],
)
def test_an_agent_that_fails_on_kaggle_loses_and_is_told_why(name, body, why):
    game, steps = play_under_both(name, [write_agent(body), MAIN])
    assert [agent.reward is None for agent in steps[-1]] == [True, False]
    assert game.outcome.winner == pb.SIDE_O
    assert why in game.outcome.message + game.player1.stderr_tail


@pytest.mark.parametrize(
    ("name", "settings"), [("hungry_geese", {}), ("halite", {"episodeSteps": 30, "size": 9, "randomSeed": 3})]
)
def test_the_others_play_on_as_on_kaggle_when_one_of_four_fails(name, settings):
    shutil.copy(AGENTS / "picking.py", ".")
    late = "def act(obs, config):\n    return agent(obs, config) if obs.step < 3 else 1 // 0\n"
    Path("late.py").write_text(Path(MAIN).read_text() + late)
    game, steps = play_under_both(name, [MAIN, "late.py", MAIN, MAIN], **settings)
    rewards = [agent.reward for agent in steps[-1]]
    assert [None if place.rank == 4 else place.points for place in places(game)] == rewards
    assert rewards[1] is None


@pytest.mark.parametrize(
    ("environment", "move", "why"),
    [
        ("halite", '{"self":"NORTH"}', "cannot read it"),
        ("halite", '{"\\ud800":"NORTH"}', "cannot read it"),
        ("halite", "[" * 2000 + "]" * 2000, "cannot read it"),
        ("planet_wars", "[" * 100 + "]" * 100, "nested only 32 deep"),
        ("planet_wars", "[[1e999]]", "cannot read it"),
        ("halite", "{", "cannot read it"),
        ("mab", "100", "Kaggle marks X's action INVALID"),
        ("kore_fleets", '{"0-1":"SPAWN_"}', "X's action crashed the environment"),
        ("orbit_wars", '[[0,"a",{}]]', "X's action crashed the environment"),
    ],
    ids=lambda value: value[:20],
)
def test_no_text_aborts_a_game(environment, move, why):
    Path("bot.py").write_text(f"import sys\nfor line in sys.stdin:\n    print({move!r}, flush=True)")
    game = play(
        f"{sys.executable} bot.py", "random", "--rules-command", rules(f"{environment} episodeSteps=4 --players 2")
    )
    assert game.outcome.winner == pb.SIDE_O
    assert why in game.outcome.message


def test_the_others_play_on_after_an_action_that_only_the_environment_refuses():
    players = [runner(write_agent("return 100")), "random", "random"]
    game = play(*players, "--rules-command", rules("mab episodeSteps=5"))
    assert [place.points < 0 for place in places(game)] == [True, False, False]
    assert len(game.moves) == 3 + 2 * 3


def test_the_guides_commands_work_as_printed():
    guide = (ROOT / "docs" / "reference" / "openspiel-kaggle.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"Save this as `(\S+)`[^`]*```\w+\n(.*?)```", guide, re.DOTALL):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    lines = "".join(re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)).splitlines()
    commands = [line for line in lines if line.startswith("referee ")]
    path = f"{REFEREE.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    assert len(commands) > 4
    for command in commands:
        output = run("sh", "-c", command, env={"PATH": path})
        assert not re.search("abort|crash|illegal|malformed", output), output


def test_an_agent_sees_only_its_own_observation_and_no_others_move():
    Path("bot.py").write_text(
        "import sys\nfor line in sys.stdin:\n    open('turns', 'a').write(line)\n    print(0, flush=True)"
    )
    play("random", f"{sys.executable} bot.py", "--rules-command", rules("mab episodeSteps=5"))
    turns = Path("turns").read_text()
    assert "thresholds" not in turns
    for turn in map(json.loads, turns.splitlines()):
        assert json.loads(turn["observation"]["observation"])["agentIndex"] == 1
        assert turn["board"]["text"].endswith(turn["observation"]["observation"])
        assert all(move["move"] == "" for move in turn["new_moves"] if move["side"] == "X")


@pytest.mark.parametrize(
    "words", ["connectx", "hungry_geese --players 3", "halite episodeSteps=4 size=7", "crawl episodeSteps=3"]
)
def test_games_replay_and_survive_leavers(words):
    assert "is OK" in run(REFEREE, "rules", "check", "--rules-command", rules(words), "--games", "2")


def test_minimax_searches_copies_of_a_game():
    game = play(
        "minimax",
        runner(write_agent("return obs.board[:4].index(0)")),
        "--rules-command",
        rules("connectx columns=4 rows=4 inarow=3"),
    )
    assert (game.outcome.winner, game.outcome.reason) == (pb.SIDE_X, pb.END_REASON_RULES)


def test_an_agent_is_told_no_more_time_than_it_has():
    Path("agent.py").write_text(
        "def act(obs, config):\n"
        "    assert max(config.actTimeout, config.timeout) + obs.remainingOverageTime <= 60\n"
        "    return obs.board.index(0)\n"
    )
    game = play(runner("agent.py"), "random", "--rules-command", rules("connectx actTimeout=90 timeout=90"))
    assert game.outcome.reason == pb.END_REASON_RULES


def test_an_agent_may_import_all_of_kaggles_package():
    agent = write_agent("from kaggle_environments import make; return len(make('rps').state)")
    game = play(runner(agent), runner("paper"), "--rules-command", rules("rps episodeSteps=2 tieRewardThreshold=1"))
    assert [place.points for place in places(game)] == [1, -1]


def test_an_agent_may_use_class_variables_its_path_and_the_observations_attributes():
    Path("agent.py").write_text(
        "import dataclasses, typing\n"
        "assert __file__.endswith('agent.py')\n"
        "@dataclasses.dataclass\n"
        "class Node:\n    cache: typing.ClassVar[dict] = {}\n"
        "def act(obs):\n    return vars(obs)['board'].index(0)\n"
    )
    game = play(runner("agent.py"), "random", "--rules-command", rules("connectx"))
    assert game.outcome.reason == pb.END_REASON_RULES, game.player1.stderr_tail


def test_an_action_may_have_numpys_numbers_in_it():
    agent = write_agent("import numpy; return [[obs.planets[0][0], numpy.float32(0.5), numpy.int64(1)]]")
    game = play(runner(agent), "random", "--rules-command", rules("orbit_wars episodeSteps=3 --players 2"))
    assert game.moves[0].notation == "[[0,0.5,1]]"


def test_a_hidden_seed_is_too_large_to_search():
    # This environment publishes the seed that the others hide.
    Path("agent.py").write_text("def act(obs, config):\n    assert config.seed >= 2**32\n    return []")
    game = play(runner("agent.py"), "random", "--rules-command", rules("planet_wars episodeSteps=3"), "--seed", "1")
    assert game.outcome.reason == pb.END_REASON_RULES


def test_crashing_the_environment_scores_less_than_being_eliminated():
    agent = write_agent("return {'0-1': 'SPAWN_'}")
    game = play(runner(agent), "random", "--rules-command", rules("kore_fleets --players 2"))
    assert places(game)[0].points == -401


def test_a_reused_process_starts_each_game_with_new_globals():
    Path("agent.py").write_text(
        "seen = []\ndef act(obs):\n    seen.append(0)\n    assert len(seen) == obs.step + 1\n    return 1"
    )
    flags = ["--games", "4", "--protocol", "json", "--set", "reuse=true", "--timeout", "60s", "--json"]
    words = rules("rps episodeSteps=3 tieRewardThreshold=1")
    report = json.loads(run(REFEREE, "match", runner("agent.py"), runner("rock"), "--rules-command", words, *flags))
    assert report["player1"]["wins"] == 4


def test_a_tournament_runs_each_agent_in_its_own_sandbox():
    for team in ("a", "b"):
        shutil.copytree(AGENTS, team)
    Path("c").mkdir()
    write_agent(f"return len(open({str(Path('a/main.py').absolute())!r}).read()) % 7", "c/main.py")
    package = json.dumps(str(ROOT / "python"))
    agents = [
        f"{team} = {{ command = {json.dumps(runner(f'{team}/main.py'))}, env = {{ PYTHONPATH = {package} }} }}"
        for team in "abc"
    ]
    settings = [f"rules_command = {json.dumps(rules('connectx'))}", "sandbox = true", f"readable = [{package}]"]
    Path("cup.toml").write_text(
        "\n".join([*settings, 'format = "round-robin"', 'timeout = "60s"', "[agents]", *agents])
    )
    standings = json.loads(run(REFEREE, "tournament", "cup.toml", "--json"))["standings"]
    assert {row["agent"]: row.get("forfeits", 0) for row in standings} == {"a": 0, "b": 0, "c": 4}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("conectx", "no environment named 'conectx'; it has connectx, "),
        ("werewolf", "werewolf calls a hosted model"),
        ("llm_20_questions", "calls a hosted model"),
        ("open_spiel_go", "use `python3 -m referee.openspiel`"),
        ("connectx row=5", "no setting 'row'; it has "),
        ("connectx rows=0", "0 is less than the minimum of 1"),
        ("orbit_wars seed=7", "leave out seed, which the bots could read"),
        ("connectx rows", "KEY=VALUE"),
        ("halite --players 3", "takes 1 or 2 or 4 players, not 3"),
    ],
)
def test_a_game_that_cannot_be_played_is_refused_with_the_cause(words, cause):
    done = attempt(REFEREE, "play", "random", "random", "--rules-command", rules(words))
    assert done.returncode != 0
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_a_missing_package_or_agent_is_named():
    assert "pip install kaggle-environments" in attempt(sys.executable, "-S", *BRIDGE[1:], "rps").stderr
    game = play(runner("mian.py"), "random", "--rules-command", rules("connectx"))
    assert "there is no file mian.py, and the agents of connectx are: random, negamax" in game.player1.stderr_tail
