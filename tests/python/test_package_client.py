"""`referee.Client`, and the service that is built on it."""

import contextlib
import itertools
import math
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

import referee
from proxy import Proxy
from referee import pb
from support import EXAMPLES, example, killable_server, serving, started, until

pytestmark = pytest.mark.usefixtures("as_installed")

KEY = "organizer-key-0123456789"


@pytest.fixture
def proxy(address):
    with Proxy(address) as proxy:
        yield proxy


@pytest.fixture
def client(proxy):
    with referee.Client(proxy.address) as client:
        yield client


def test_a_lost_answer_makes_no_second_game_or_move(client, proxy):
    proxy.loses_answer_to = b"made-once"
    game = client.create_game(None, "random", timeout=60, labels={"test": "made-once"})
    assert proxy.loses_answer_to is None
    assert [listed.id for listed in client.games(labels={"test": "made-once"})] == [game.id]

    token, bots_token = game.tokens
    assert bots_token == ""
    for turn in client.turns(game.id, token):
        proxy.loses_answer_to = f"  {turn.legal_moves[0]}  ".encode()
        client.submit_move(turn, token, proxy.loses_answer_to.decode())
    assert client.wait(game.id).outcome.reason == pb.END_REASON_RULES


def test_a_watcher_sees_each_event_once_although_it_is_cut_off(client, proxy, address):
    game = client.create_game(None, None, None, rules="leduc", timeout=60)
    with referee.Client(address) as direct:
        sequences = []
        for event in client.watch(game.id):
            sequences.append(event.sequence)
            proxy.cut()
            if event.HasField("turn_started"):
                token = game.tokens[event.turn_started.side - pb.SIDE_X]
                direct.submit_move(next(direct.turns(game.id, token)), token, "call")
        assert sequences == list(range(1, direct.game(game.id).last_sequence + 1))
    assert [event.sequence for event in client.watch(game.id, after=3)] == sequences[3:]


def test_a_list_has_all_its_pages(client):
    created = [client.create_game("random", "random", labels={"test": "pages"}).id for _ in range(120)]
    assert [game.id for game in client.games(labels={"test": "pages"})] == created[::-1]


def test_a_refusal_has_its_reason_and_details(client):
    with pytest.raises(referee.RefusedError, match=r"^INVALID_FIELD: ") as caught:
        client.create_game(timeout=0)
    refusal = caught.value
    assert (refusal.code, refusal.retry_after) == ("INVALID_ARGUMENT", None)
    assert refusal.metadata["field"].startswith("time_control")
    with pytest.raises(referee.RefusedError, match="GAME_NOT_FOUND"):
        next(client.watch("no game"))


def test_it_gives_up_on_a_full_server_and_on_one_that_is_away(proxy):
    with serving("--max-games", "1") as address, referee.Client(address, retry_for=0) as client:
        client.create_game(timeout=60)
        with pytest.raises(referee.RefusedError) as caught:
            client.create_game()
    assert caught.value.metadata == {"limit": "max-games"}
    assert caught.value.retry_after > 0
    with proxy.outage(), pytest.raises(referee.UnavailableError):
        referee.Client(proxy.address, retry_for=0.2).create_game()


def test_a_calls_timeout_covers_its_retries(proxy):
    with proxy.outage(), pytest.raises(referee.UnavailableError):
        referee.Client(proxy.address, retry_for=math.inf).service.ListBots(pb.ListBotsRequest(), timeout=0.2)


def test_printing_a_new_game_shows_no_secret(client):
    game = client.create_game(timeout=60)
    assert game.id in str(game)
    assert not any(secret in str(game) for secret in [*game.tokens, game.organizer_token])


def test_a_function_is_no_player_of_a_server(client):
    with pytest.raises(TypeError, match="a bot's name or None"):
        client.create_game(print, "random")


def test_it_goes_on_to_the_next_node(proxy, address):
    with proxy.outage(), referee.Client(f"{proxy.address}, http://{address}/") as client:
        assert client.wait(client.create_game("minimax", "minimax", timeout=60).id).outcome.draw


def test_closing_it_ends_a_stream_in_another_thread(client):
    events = client.watch(client.create_game(timeout=60).id)
    next(events)
    with ThreadPoolExecutor() as pool:
        rest = pool.submit(list, events)
        client.close()
        with pytest.raises(referee.Error, match="closed"):
            rest.result(timeout=30)


def test_the_other_rpcs_get_the_key_and_the_exceptions():
    with serving("--store", "games.db", env={"REFEREE_API_KEYS": f"organizer:{KEY}"}) as address:
        organizer = referee.Client(address, api_key=KEY)
        key = organizer.keys.CreateKey(pb.CreateKeyRequest(name="fan", role=pb.ROLE_SPECTATOR)).key
        with pytest.raises(referee.RefusedError, match="ROLE_NOT_ALLOWED"):
            referee.Client(address, api_key=key).keys.ListKeys(pb.ListKeysRequest())
        with pytest.raises(referee.RefusedError, match="BAD_API_KEY"):
            referee.Client(address).tournaments.ListTournaments(pb.ListTournamentsRequest())


def test_results_resume_from_a_cursor_and_go_on_live(client, proxy):
    labels = {"test": "results"}

    def finish_game():
        return client.wait(client.create_game("random", "random", labels=labels).id).id

    ids = [finish_game() for _ in range(3)]
    idle_cursors = []
    so_far = list(client.results(labels=labels, follow=False, on_idle=idle_cursors.append))
    assert [result.game.id for result in so_far] == ids
    assert list(client.results(after=idle_cursors[0], labels=labels, follow=False)) == []

    results = client.results(after=so_far[0].cursor, labels=labels)
    assert [game.id for _, game in itertools.islice(results, 2)] == ids[1:]
    proxy.cut()
    assert finish_game() == next(results).game.id
    with pytest.raises(referee.RefusedError, match="CURSOR_MALFORMED"):
        next(client.results(after="no cursor"))


def recorded_ids():
    with contextlib.closing(sqlite3.connect("results.db")) as db, contextlib.suppress(sqlite3.OperationalError):
        return [game_id for (game_id,) in db.execute("SELECT game_id FROM results")]
    return []


def wait_for_records(count):
    until(lambda: len(recorded_ids()) >= count, f"the service has recorded fewer than {count} results")


@pytest.mark.timeout(300)
def test_a_short_service_records_2000_results_once_while_it_and_the_server_are_killed():
    assert len((EXAMPLES / "record_results.py").read_text().splitlines()) < 20
    total = 2000
    with contextlib.ExitStack() as server, contextlib.ExitStack() as service, ThreadPoolExecutor(8) as pool:
        address = server.enter_context(killable_server("--store", "games.db"))

        def restart_server():
            server.close()
            server.enter_context(killable_server("--store", "games.db", address=address))

        def restart_service():
            service.close()
            service.enter_context(started(*example("record_results"), env={"REFEREE_SERVER": address}))

        restart_service()
        with referee.Client(address) as client:
            creations = []
            for restart in [restart_service, restart_server] * 4:
                before = len(creations)
                wait_for_records(before)
                # Each kill comes while a batch is being created, played and recorded.
                creations += [pool.submit(client.create_game, "random", "random") for _ in range(total // 8)]
                wait_for_records(before + 1)
                restart()
            created = [creation.result().id for creation in creations]
            wait_for_records(total)
            # Any repeat would come before this one.
            last = client.create_game("random", "random").id
            until(lambda: last in recorded_ids(), "the last result is missing")
    assert len(set(created)) == total
    assert sorted(recorded_ids()) == sorted([*created, last])
