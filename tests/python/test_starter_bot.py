import shlex

import pytest

from referee import pb
from starter_bot import Board, choose_move
from support import STARTER, play, run

# `order` is a slice's step: -1 swaps the two players.
as_either_colour = pytest.mark.parametrize("order", [1, -1], ids=["blue", "orange"])


def assert_minimax_is_unbeaten(game):
    assert game.outcome.reason == pb.END_REASON_RULES, game.outcome.message
    minimax = game.player1 if game.player1.bot == "minimax" else game.player2
    assert game.outcome.draw or game.outcome.winner == minimax.side


@as_either_colour
def test_it_plays_minimax_through_play(order):
    assert_minimax_is_unbeaten(play(*[STARTER, "minimax"][::order]))


@as_either_colour
def test_it_plays_minimax_through_create_game(referee, order):
    first, second = [pb.Player(bot="starter"), pb.Player(bot="minimax")][::order]
    request = pb.CreateGameRequest(player1=first, player2=second, time_control={"move_timeout": {"seconds": 60}})
    game_id = referee.CreateGame(request).game.id
    *_, last = referee.WatchGame(pb.WatchGameRequest(game_id=game_id))
    assert last.event.HasField("game_finished")
    assert_minimax_is_unbeaten(referee.GetGame(pb.GetGameRequest(game_id=game_id)).game)


@pytest.mark.parametrize("size", [1, 2, 4, 26])
def test_it_plays_itself_at_any_size(size):
    game = play(STARTER, STARTER, "--rules", f"tictactoe:size={size}")
    assert game.outcome.reason == pb.END_REASON_RULES, game.outcome.message
    assert len(game.board.rows) == size


def test_it_says_that_it_cannot_play_other_rules():
    game = play(STARTER, "random", "--rules", "gomoku")
    assert game.outcome.reason == pb.END_REASON_PLAYER_FAILED
    assert "plays only tictactoe" in game.player1.stderr_tail


@pytest.mark.parametrize(("stdin", "moves"), [("", 0), ("orange\n", 0), ("blue\n", 1)])
def test_it_stops_at_the_end_of_its_input(stdin, moves):
    assert len(run(*shlex.split(STARTER), stdin=stdin).split()) == moves


def test_it_blocks_unless_it_can_win():
    board = Board(3)
    board.owners.update(a1="blue", a2="blue", c1="orange")
    assert choose_move(board, "orange") == "a3"
    board.owners.update(c2="orange", b1="blue")
    assert choose_move(board, "orange") == "c3"
