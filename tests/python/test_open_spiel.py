"""Plays pig and leduc on a real server, and checks each game against OpenSpiel."""

import json
import random
from collections import defaultdict

import grpc
import pyspiel
import pytest

from referee import pb, rpc
from support import serving
from web import outbox

GAMES = 1000
GAMES_AT_ONCE = 50


@pytest.fixture(scope="module")
def server():
    with serving("--log-level", "warn") as address, grpc.insecure_channel(address) as channel:
        yield rpc.RefereeServiceStub(channel)


def play_at_random(server, specs, players):
    """Plays a seeded game of each spec, with one connected bot in every seat. Yields each one's turns and outcome."""
    name = f"{specs[0]} for {players}"
    hello = pb.Hello(name=name, secret="secret", all_kinds=True, brief_turns=True, capacity=GAMES_AT_ONCE * players)
    seat = pb.Player(bot=name)
    unplayed = list(enumerate(specs))
    games = {}

    def create_game():
        seed, spec = unplayed.pop()
        request = pb.CreateGameRequest(
            rules=spec, seed=seed, player1=seat, player2=seat, more_players=[seat] * (players - 2)
        )
        request.time_control.move_timeout.seconds = 600
        games[server.CreateGame(request).game.id] = (spec, random.Random(seed), [])

    with outbox(pb.PlayRequest(hello=hello)) as (requests, send):
        for update in server.Play(requests):
            assert not update.HasField("rejection"), update
            if update.HasField("welcome"):
                for _ in range(GAMES_AT_ONCE):
                    create_game()
            elif update.HasField("turn"):
                _, rng, turns = games[update.turn.game_id]
                move = rng.choice(update.turn.legal_moves)
                turns.append((update.turn, move))
                send(pb.PlayRequest(move=pb.BotMove(game_id=update.turn.game_id, ply=update.turn.ply, move=move)))
            elif update.HasField("game_over") and update.game_over.seat.side == pb.SIDE_X:
                spec, _, turns = games.pop(update.game_over.seat.game_id)
                yield spec, turns, update.game_over.outcome
                if unplayed:
                    create_game()
                elif not games:
                    return


def check_turn(state, turn, move):
    """Checks who moves and what is legal, and plays the move."""
    assert state.current_player() == turn.side - pb.SIDE_X
    actions = {state.action_to_string(action).lower(): action for action in state.legal_actions()}
    assert sorted(actions) == list(turn.legal_moves)
    state.apply_action(actions[move])


def check_end(state, outcome):
    assert state.is_terminal()
    assert [place.points for place in outcome.places] == pytest.approx(state.returns())
    assert all(place.HasField("points") for place in outcome.places)


@pytest.mark.parametrize("players", [2, 3])
def test_pig_agrees(server, players):
    # Most games have a low target, which keeps the test short. The last reaches the limit on moves.
    specs = [f"pig:target={100 if number % 10 == 0 else 20}" for number in range(GAMES)] + ["pig:target=1000"]
    faces = defaultdict(int)
    for spec, turns, outcome in play_at_random(server, specs, players):
        state = pyspiel.load_game("pig", {"players": players, "winscore": int(spec.split("=")[1])}).new_initial_state()
        for turn, move in turns:
            if state.is_chance_node():
                die = json.loads(turn.observation)["die"]
                faces[die] += 1
                state.apply_action(die - 1)
            check_turn(state, turn, move)
        check_end(state, outcome)

    expected = sum(faces.values()) / 6
    chi_squared = sum((faces[face] - expected) ** 2 / expected for face in range(1, 7))
    # Fair dice exceed this once in a thousand trials.
    assert expected > 1000
    assert chi_squared < 20.5, faces


@pytest.mark.parametrize("players", [2, 3])
def test_leduc_agrees(server, players):
    deck = [rank + suit for rank in ["10", "J", "Q", "K"][-(players + 1) :] for suit in "♠♥"]
    game = pyspiel.load_game("leduc_poker", {"players": players})
    deals = set()
    for _, turns, outcome in play_at_random(server, ["leduc"] * GAMES, players):
        # The first panel is the table's, and then each side has one.
        own_cards = {turn.side: turn.board.drawing.panels[turn.side].cards[0] for turn, _ in turns}
        deal = tuple(own_cards[side] for side in sorted(own_cards))
        deals.add(deal)
        state = game.new_initial_state()
        for card in deal:
            state.apply_action(deck.index(card))
        for turn, move in turns:
            if state.is_chance_node():
                state.apply_action(deck.index(turn.board.drawing.panels[0].cards[0]))
            check_turn(state, turn, move)
        check_end(state, outcome)
    assert len(deals) >= 30
