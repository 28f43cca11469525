import collections

from google.protobuf import json_format

from referee import pb
from support import REFEREE, STARTER, attempt, example, run, serving

KEY = "organizer-key-0123456789"


def test_its_scores_are_those_of_the_servers_records():
    flags = ["--bot", f"starter={STARTER}", "--max-processes", "4"]
    env = {"REFEREE_API_KEY": KEY}
    with serving(*flags, env={"REFEREE_API_KEYS": f"organizer:{KEY}"}) as address:
        arguments = ["random", "minimax", "starter", "--games", "10", "--server", address]
        heading, *lines = run(*example("orchestrator"), *arguments, env=env).splitlines()
        label = heading.split()[-1]
        listed = run(REFEREE, "games", "--label", label, "--limit", "100", "--json", "--server", address, env=env)

    games = [json_format.Parse(line, pb.Game()) for line in listed.splitlines()]
    assert len(games) == 60
    expected = collections.Counter()
    for game in games:
        assert game.outcome.reason == pb.END_REASON_RULES, game.outcome.message
        for seat in (game.player1, game.player2):
            has_won = seat.side == game.outcome.winner
            expected[seat.bot] += 0.5 if game.outcome.draw else int(has_won)
    assert {name: float(score) for score, name in map(str.split, lines)} == dict(expected)


def test_it_waits_for_a_server_that_is_full():
    with serving("--max-games", "1", "--bot", f"starter={STARTER}") as address:
        _, *lines = run(*example("orchestrator"), "random", "starter", "--games", "2", "--server", address).splitlines()
    assert sum(float(line.split()[0]) for line in lines) == 4


def test_it_passes_on_a_refusal(address):
    done = attempt(*example("orchestrator"), "random", "nobody", "--server", address)
    assert done.returncode == 1
    assert "UNKNOWN_BOT: there is no bot named" in done.stderr
