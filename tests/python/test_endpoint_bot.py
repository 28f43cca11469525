import pytest

from referee import pb
from support import example, listening, play, serving


@pytest.mark.parametrize("rules", ["tictactoe", "laskermorris"])
def test_the_referee_calls_it_for_both_sides_of_a_game(tmp_path, rules):
    config = tmp_path / "referee.toml"
    with listening(*example("endpoint_bot"), "127.0.0.1:0") as endpoint:
        config.write_text(f'[bots.carol]\naddress = "http://{endpoint}"\n')
        with serving("--config", config) as address:
            game = play("carol", "carol", "--rules", rules, "--server", address)
    assert game.player1.bot == game.player2.bot == "carol"
    assert game.outcome.reason == pb.END_REASON_RULES, game.outcome.message
