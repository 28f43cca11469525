"""Plays OpenSpiel's games under the real binary, and checks each against OpenSpiel itself."""

import json
import re
import shlex
import sys
from pathlib import Path

import pyspiel
import pytest

from referee import openspiel
from support import REFEREE, ROOT, attempt, play, run

SIDES = "XOABCDEF"
BRIDGE = [sys.executable, "-m", "referee.openspiel"]
GAMES = [
    kind.short_name
    for kind in pyspiel.registered_games()
    if kind.default_loadable and kind.dynamics.name != "MEAN_FIELD" and kind.short_name != "crossword"
]
WITH_PARAMETERS = [
    "goofspiel(imp_info=True,players=3,num_cards=5)",
    "misere(game=tarok())",
    "blotto(coins=20,fields=4)",
    "repeated_game(stage_game=matrix_rps(),num_repetitions=3)",
]


@pytest.fixture(autouse=True)
def _package_is_importable(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))


def command(spec):
    return shlex.join([*BRIDGE, spec])


def play_at_random(spec, seed=1, rules=None):
    players = ["random"] * pyspiel.load_game(spec).num_players()
    return play(*players, "--rules-command", rules or command(spec), "--seed", str(seed))


def own_strings(state, player):
    kind = state.get_game().get_type()
    return (
        state.observation_string(player) if kind.provides_observation_string else None,
        state.information_state_string(player) if kind.provides_information_state_string else None,
    )


def check_only_own_strings_are_shown(state, position):
    assert position["view"] == {"text": "Hidden until the game ends."}
    assert not position.get("announcements")
    for player in range(state.num_players()):
        observation, information_state = own_strings(state, player)
        expected = information_state if observation is None else observation
        assert position["views"][SIDES[player]]["text"].split() == expected.split()
        if seen := position["observations"].get(SIDES[player]):
            assert (seen["observation"], seen["information_state"]) == (observation, information_state)
            assert seen["history"] is None
            assert "seed" not in seen["game"]


def test_the_list_has_every_game():
    assert len(GAMES) == 108


@pytest.mark.parametrize("spec", GAMES + WITH_PARAMETERS)
def test_the_points_are_openspiels_for_the_same_moves_and_draws(spec):
    # With this seed, the solver that scores bridge_uncontested_bidding is quick.
    game = play_at_random(spec, seed=3, rules=shlex.join(["sh", "-c", f"{command(spec)} | tee replies"]))
    replies = [json.loads(line) for line in Path("replies").read_text().splitlines()]
    positions = [reply for reply in replies if "turn" in reply]
    last_start = max(index for index, position in enumerate(positions) if "announcements" not in position)
    positions = iter(positions[last_start:])
    seeded_spec, history = re.search(r"\ngame: (.*)\nhistory:(.*)$", game.board.drawing.text, re.DOTALL).groups()
    history = [int(action) for action in history.split(",")]
    moves = iter(game.moves)

    state = pyspiel.load_game(seeded_spec).new_initial_state()
    while not state.is_terminal():
        if state.is_chance_node():
            draw = history[len(state.history())]
            assert draw in dict(state.chance_outcomes())
            state.apply_action(draw)
            continue
        position = next(positions)
        if state.get_game().get_type().information.name == "IMPERFECT_INFORMATION":
            check_only_own_strings_are_shown(state, position)
        actions = []
        for player in range(state.num_players()) if state.is_simultaneous_node() else [state.current_player()]:
            move = next(moves)
            by_move = position["observations"][SIDES[player]]["actions"]
            assert move.side == player + 1
            assert list(by_move) == position["moves"][SIDES[player]]
            assert list(by_move.values()) == state.legal_actions(player)
            actions.append(by_move[move.notation])
            own_text = " ".join(state.action_to_string(player, actions[-1]).split())
            if own_text.isascii() and len(own_text) < 50:
                assert move.notation in (own_text, f"{actions[-1]} {own_text}".strip())
        if state.is_simultaneous_node():
            state.apply_actions(actions)
        else:
            state.apply_action(*actions)

    assert state.history() == history
    assert next(moves, None) is None
    assert [place.points for place in sorted(game.outcome.places, key=lambda place: place.side)] == state.returns()


@pytest.mark.parametrize("spec", ["negotiation", "tarok", "stones_and_gems", "leduc_poker"])
def test_draws_come_from_the_deal_and_replay(spec):
    assert "is OK" in run(REFEREE, "rules", "check", "--rules-command", command(spec), "--games", "2")
    first, again, other = (play_at_random(spec, seed).board.drawing.text for seed in (1, 1, 2))
    assert first == again != other


def test_a_game_that_is_stalled_past_the_limit_on_views_ends_with_its_points():
    Path("staller.py").write_text(
        "import sys\nfor ply, line in enumerate(sys.stdin):\n    print(['up', 'down'][ply % 2], flush=True)"
    )
    staller = f"{sys.executable} staller.py"
    game = play(staller, "--rules-command", command("cliff_walking(height=120,width=120,horizon=700)"))
    assert len(game.moves) * len(game.board.drawing.text) > 8 << 20
    assert game.outcome.places[0].points == -700


def test_a_game_that_ends_with_the_deal_is_one_forced_move():
    game = play_at_random("pig(horizon=0)")
    assert [move.notation for move in game.moves] == ["pass"]
    assert [place.points for place in game.outcome.places] == [0, 0]


def test_moves_are_openspiels_strings_where_those_can_be_typed():
    def first_moves(spec):
        rules = openspiel.OpenSpiel(spec)
        position = rules.start()
        return rules.moves(position, rules.turn(position)[0])

    assert {"e4", "Nf3"} < set(first_moves("chess"))
    assert all(move.isascii() for move in first_moves("solitaire"))
    assert first_moves("blotto(coins=20,fields=4)")[0] == "0 [0,0,0,20]"


def test_names_tell_parameters_apart():
    specs = ["go", "go(board_size=9)", "go(komi=-1.5)", "go(komi=1.5)", "misere(game=nim())", "misere(game=go())"]
    names = [openspiel.OpenSpiel(spec).name for spec in specs]
    assert names[:2] == ["openspiel-go", "openspiel-go-board_size-9"]
    assert len(set(names)) == len(specs)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("ches", "no game named 'ches'; is chess meant?"),
        ("mfg_crowd_modelling", "is a mean-field game"),
        ("crossword", "LegalActions unimplemented"),
        ("go(size=9)", "Unknown parameter 'size'. Available parameters are: board_size"),
        ("go(board_size=99)", "board size up to 19"),
        ("go(", "Missing closing bracket"),
        ("kuhn_poker(players=9)", "has 9 players, but the limit is 8"),
        ("tarok(rng_seed=1)", "leave out rng_seed"),
    ],
)
def test_a_game_that_cannot_be_played_is_refused_with_the_cause(spec, cause):
    done = attempt(REFEREE, "play", "random", "random", "--rules-command", command(spec))
    assert done.returncode != 0
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_a_missing_package_is_named():
    assert "pip install open-spiel" in attempt(sys.executable, "-S", *BRIDGE[1:], "chess").stderr
