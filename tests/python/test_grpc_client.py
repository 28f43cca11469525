from referee import pb
from support import example, run


def test_two_remote_players_finish_and_the_resuming_watcher_sees_each_event_once(address, referee):
    lines = run(*example("grpc_client"), address).splitlines()
    seen = [line.split() for line in lines if not line.startswith("-- hung up")]
    assert len(lines) - len(seen) >= 2, "the watcher must have hung up during the game"

    game_id = seen[0][2]
    game = referee.GetGame(pb.GetGameRequest(game_id=game_id)).game
    assert game.outcome.reason == pb.END_REASON_RULES, game.outcome.message
    assert game.player1.bot == game.player2.bot == ""

    replay = [update.event for update in referee.WatchGame(pb.WatchGameRequest(game_id=game_id))]
    assert [int(words[0]) for words in seen] == list(range(1, game.last_sequence + 1))
    assert [words[1] for words in seen] == [event.WhichOneof("kind") for event in replay]
    assert [words[2] for words in seen if words[1] == "move_played"] == [move.notation for move in game.moves]
