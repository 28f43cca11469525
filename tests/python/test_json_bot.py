import pytest

from referee import pb
from support import JSON_BOT, play


@pytest.mark.parametrize(
    "rules", ["tictactoe", "gomoku", "laskermorris", "othello", "connect4", "ultimate", "kalah", "chess", "go:size=5"]
)
def test_it_plays_every_classic_game_to_its_end(rules):
    game = play(JSON_BOT, JSON_BOT, "--protocol", "json", "--rules", rules)
    assert game.outcome.reason == pb.END_REASON_RULES, game.outcome.message


@pytest.mark.parametrize(("rules", "players"), [("pig:target=10", 3), ("leduc", 2), ("tron:size=6", 4)])
def test_it_plays_the_other_kinds_with_no_protocol_named(rules, players):
    game = play(*[JSON_BOT] * players, "--rules", rules, "--seed", "1")
    assert [place.forfeit for place in game.outcome.places] == [pb.END_REASON_UNSPECIFIED] * players, game.outcome


def test_it_says_why_it_cannot_play_free_text():
    game = play(JSON_BOT, "random", "--rules", "battleship")
    assert game.outcome.winning_player == 2
    assert "battleship does not list its moves" in game.player1.stderr_tail


@pytest.mark.parametrize("order", [1, -1], ids=["x", "o"])
def test_without_its_protocol_the_message_says_what_to_set(order):
    assert "--protocol json" in play(*[JSON_BOT, "random"][::order]).outcome.message
