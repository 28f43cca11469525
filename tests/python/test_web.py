"""JSON, server-sent events, gRPC-Web, metrics and --visual, with the standard library as the client."""

import contextlib
import json
import signal
import socket
import subprocess

import pytest

from referee import pb
from support import REFEREE, attempt, environment
from web import BOTS, call, call_grpc_web, events, frame, frames, send, serving_both_ports

ORIGIN = "https://scores.example"
KEY = "an-organizers-long-key"


@pytest.fixture(scope="module")
def server():
    with serving_both_ports(
        "--allow-origin", ORIGIN, "--web-host", "referee.example", "--shutdown-grace", "0"
    ) as addresses:
        yield addresses


def test_events_resume_from_the_last_id(server):
    game = call(server[1], "CreateGame", BOTS)[1]["game"]["id"]
    whole = events(send(server[1], "GET", f"/api/games/{game}/events"))
    assert [event.get("id") for event in whole] == [*map(str, range(1, 21)), None]
    assert whole[-1]["event"] == "end"
    assert json.loads(whole[-2]["data"])["event"]["gameFinished"]["outcome"]["draw"]
    assert events(send(server[1], "GET", f"/api/games/{game}/events", last_event_id="7")) == whole[7:]
    assert events(send(server[1], "GET", f"/api/games/{game}/events", last_event_id="19")) == whole[19:]
    assert send(server[1], "GET", f"/api/games/{game}/events", last_event_id="20").status == 204


def test_a_reader_that_is_up_to_date_with_a_running_game_is_not_sent_away(server):
    created = call(server[1], "CreateGame", {"timeControl": {"unlimited": True}})[1]
    game = created["game"]
    response = send(server[1], "GET", f"/api/games/{game['id']}/events", last_event_id=game["lastSequence"])
    assert response.status == 200
    assert call(server[1], "Resign", {"gameId": game["id"], "seatToken": created["player1Token"]})[0] == 200
    assert "gameFinished" in events(response)[-2]["data"]


def test_a_reader_that_returns_to_the_feed_is_told_to_catch_up(server):
    response = send(server[1], "GET", "/api/games/events?bot=minimax&label.round=1", last_event_id="0")
    assert b"fellBehind" in response.readline() + response.readline()


def test_refusals_have_their_reasons(server):
    for method, message, status, reason in [
        ("GetGame", {"gameId": "x"}, 404, "GAME_NOT_FOUND"),
        ("CreateGame", {"rulez": "x"}, 400, "INVALID_FIELD"),
        ("Play", {}, 400, "INVALID_FIELD"),
        ("CreateGame", {"rules": "x" * (1 << 20)}, 429, "LIMIT_REACHED"),
    ]:
        answer = call(server[1], method, message)
        assert answer[0] == status
        assert answer[1]["reason"] == reason


def test_a_transient_refusal_has_retry_after():
    with serving_both_ports("--max-games", "1", "--shutdown-grace", "0") as (_, web):
        answers = [send(web, "POST", "/api/CreateGame", body) for body in ["{}", "{}", '{"rules": "checkers"}']]
        waits = [(answer.status, answer.getheader("retry-after")) for answer in answers]
        assert waits == [(200, None), (429, "1"), (400, None)]


def test_a_tournament_streams_with_or_without_its_cross_table(server):
    agents = [{"name": name, "bot": "random"} for name in "ab"]
    _, created = call(server[1], "CreateTournament", {"agents": agents, "format": "TOURNAMENT_FORMAT_ROUND_ROBIN"})
    for query, meetings in [("", 1), ("?omit_meetings=true", 0)]:
        *_, last, end = events(send(server[1], "GET", f"/api/tournaments/{created['tournament']['id']}/events{query}"))
        group = json.loads(last["data"])["tournament"]["rounds"][0]["groups"][0]
        assert last["id"] == "2"
        assert len(group.get("meetings", [])) == meetings
        assert end["event"] == "end"
    path = f"/api/tournaments/{created['tournament']['id']}/events"
    assert [send(server[1], "GET", path, last_event_id=event["id"]).status for event in [last, end]] == [200, 204]


def test_a_null_is_a_default(server):
    assert call(server[1], "ListGames", {"pageToken": None, "filter": {"bot": None}})[0] == 200


def test_another_origin_or_host_cannot_start_a_game(server):
    web = server[1]
    for headers in [{"origin": ORIGIN}, {"origin": "null"}, {"host": "evil.example", "origin": "http://evil.example"}]:
        status, body = call(web, "CreateGame", {}, **headers)
        assert status == 403
        assert body["reason"] == "FOREIGN_ORIGIN"
    for headers in [{"origin": f"http://{web}"}, {"host": "referee.example", "origin": "https://referee.example"}]:
        assert call(web, "CreateGame", {}, **headers)[0] == 200
    assert "default-src 'none'" in send(web, "GET", "/").headers["content-security-policy"]


def test_keys_and_roles_hold():
    with serving_both_ports(env={"REFEREE_API_KEYS": f"spectator:{KEY}"}) as (_, web):
        for path in [
            "/metrics",
            "/page/overview",
            "/page/results",
            "/page/tournaments",
            "/page/hints/" + "0" * 32,
            "/api/games/events",
        ]:
            assert send(web, "GET", path).status == 401, path
        assert call(web, "ListGames", {}, authorization=f"Bearer {KEY}")[0] == 200
        assert call(web, "CreateGame", {}, authorization=f"Bearer {KEY}")[1]["reason"] == "ROLE_NOT_ALLOWED"


def test_raw_grpc_web_frames_read_a_stream_for_an_allowed_origin_only(server):
    request = pb.WatchGameRequest(game_id=call(server[1], "CreateGame", BOTS)[1]["game"]["id"]).SerializeToString()
    path = "/referee.v1.RefereeService/WatchGame"

    def watch(origin):
        return call_grpc_web(server[0], "WatchGame", frame(request), origin=origin)

    response = watch(ORIGIN)
    assert response.headers["access-control-allow-origin"] == ORIGIN
    *replies, trailers = frames(response)
    assert [pb.WatchGameResponse.FromString(reply).event.sequence for reply in replies] == [*range(1, 21)]
    assert b"grpc-status:0" in trailers

    refused = watch("https://evil.example")
    assert refused.headers["grpc-status"] == "7"
    assert refused.headers["access-control-allow-origin"] is None
    preflight = send(server[0], "OPTIONS", path, origin=ORIGIN, access_control_request_method="POST")
    assert preflight.headers["access-control-allow-origin"] == ORIGIN


def test_metrics_count_what_happened_and_health_answers(tmp_path):
    with serving_both_ports("--store", tmp_path / "db") as (grpc, web):
        for request in [BOTS, {"timeControl": {"moveTimeout": "0.01s"}}]:
            events(send(web, "GET", f"/api/games/{call(web, 'CreateGame', request)[1]['game']['id']}/events"))
        call(web, "CreateGame", {"timeControl": {"unlimited": True}})
        lines = send(web, "GET", "/metrics").read().decode().splitlines()
        assert attempt(REFEREE, "health", "--server", grpc).returncode == 0
    assert attempt(REFEREE, "health", "--server", grpc).returncode == 1
    metrics = dict(line.removeprefix("referee_").split(" ") for line in lines if not line.startswith("#"))
    expected = {
        'games{state="running"}': "1",
        'games_finished_total{reason="rules"}': "1",
        'games_finished_total{reason="timeout"}': "1",
        "moves_total": "9",
        "think_time_seconds_count": "9",
        "timer_lateness_seconds_count": "1",
        "processes": "0",
    }
    assert {name: metrics[name] for name in expected} == expected
    assert int(metrics["commit_seconds_count"]) > 0


@contextlib.contextmanager
def visual(*arguments, until, cwd=None):
    """Yields the view's address and first page once the output has a line with `until`; Ctrl-C must then end it."""
    command = [REFEREE, *arguments, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=environment(None), cwd=cwd, text=True, **pipes) as process:
        try:
            address, path = process.stdout.readline().strip().split("://")[1].split("/", 1)
            assert any(until in line for line in process.stdout)
            yield address, path
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_the_cs4341_commands_serve_the_game_state():
    with visual("tictactoe", "-p", "printf 'b2\\n'", "-p2", "printf 'b2\\n'", until="Game over!") as (web, _):
        state = json.load(send(web, "GET", "/game-state"))
        assert call(web, "CreateGame", {})[0] == 403
    assert state["endMessage"] == "END: BLUE WINS! ORANGE LOSES! Invalid move b2!"
    assert state["board"]["b2"] == "BLUE"
    assert len(state["board"]) == 9
    assert state["isGameOver"] is True
    assert state["history"] == {"moves": [{"move": "b2", "player": "BLUE"}], "boards": [state["board"]]}

    wins = "printf 'a1\\na2\\na3\\n'"
    loses = "printf 'b1\\nb2\\n'"
    with visual("tictactoe", "-p", wins, "-p2", loses, until="Game over!") as (web, _):
        assert json.load(send(web, "GET", "/game-state"))["currentPlayer"] == "BLUE"

    with visual("laskermorris", "-nr", "-p1", "echo h1 d1 r0", "-p2", "false", until="Game over!") as (web, _):
        state = json.load(send(web, "GET", "/game-state"))
    assert state["endMessage"] == "END: blue WINS! orange LOSES! Player failed!"
    assert len(state["board"]) == 49
    assert len(state["invalidFields"]) == 25
    assert state["currentPlayer"] == "orange"
    assert state["playerHands"] == state["history"]["hands"][0] == state["history"]["moves"][0]["hands"]
    assert state["playerHands"] == {"blue": 9, "orange": 10}


def test_play_match_and_tournament_show_their_games(tmp_path):
    (tmp_path / "cup.toml").write_text("game = 'tictactoe'\nvisual = true\n[agents]\na = 'random'\nb = 'random'")
    for arguments, games in [
        (["play", "random", "random", "--visual"], 1),
        (["match", "random", "random", "--games", "2", "--visual"], 2),
        (["tournament", "cup.toml"], 4),
    ]:
        with visual(*arguments, until="until Ctrl-C", cwd=tmp_path) as (web, path):
            assert events(send(web, "GET", f"/api/{path}/events"))[-1]["event"] == "end"
            assert len(call(web, "ListGames", {})[1]["games"]) == games


def test_a_port_in_use_is_a_clear_message():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        for command, advice in [
            (["tictactoe", "-p", "random", "--port", str(port)], "--port"),
            (["serve", "--listen", "127.0.0.1:0", "--web", f"127.0.0.1:{port}"], "--no-web"),
        ]:
            done = attempt(REFEREE, *command)
            assert done.returncode == 1
            assert "in use" in done.stderr
            assert advice in done.stderr
