"""Results as server-sent events, and `traceparent` over HTTP and gRPC-Web."""

import json

import pytest

from support import until
from web import BOTS, call, call_grpc_web, frame, send, serving_both_ports

ORIGIN = "https://scores.example"
TRACEPARENT = "00-5ca1ab1e5ca1ab1e5ca1ab1e5ca1ab1e-00000000feedf00d-01"


@pytest.fixture
def server(tmp_path):
    flags = ["--store", tmp_path / "db", "--allow-origin", ORIGIN, "--log-level", "debug", "--shutdown-grace", "0"]
    with serving_both_ports(*flags, log=tmp_path / "log") as addresses:
        yield addresses


def results(response):
    """Yields each event's data, and checks that its id is its cursor."""
    while True:
        id_line, data_line, _ = (response.readline().decode() for _ in range(3))
        result = json.loads(data_line.removeprefix("data: "))
        assert id_line == f"id: {result['cursor']}\n"
        yield result


def test_results_are_filtered_and_resume_from_the_last_id(server):
    _, web = server
    path = "/api/results/events?label.round=1"
    live = results(send(web, "GET", path))
    start = next(live)
    assert "heartbeat" in start

    seen = []
    for _ in range(2):
        call(web, "CreateGame", BOTS)
        game = call(web, "CreateGame", {**BOTS, "labels": {"round": "1"}})[1]["game"]["id"]
        seen.append(next(result for result in live if "game" in result))
        assert seen[-1]["game"] == call(web, "GetGame", {"gameId": game})[1]["game"]
        assert seen[-1]["game"]["endTime"]

    path += f"&after_cursor={start['cursor']}"
    assert next(results(send(web, "GET", path))) == seen[0]
    assert next(results(send(web, "GET", path, last_event_id=seen[0]["cursor"]))) == seen[1]
    for cursor, reason in [("7", "CURSOR_MALFORMED"), ("é", "CURSOR_MALFORMED"), ("0" * 64, "CURSOR_UNKNOWN")]:
        response = send(web, "GET", path, last_event_id=cursor)
        assert (response.status, json.load(response)["reason"]) == (400, reason)


def test_a_traceparent_reaches_the_log_from_json_and_from_another_sites_page(server, tmp_path):
    address, web = server

    def is_traced(text):
        return any(text in line and TRACEPARENT in line for line in (tmp_path / "log").read_text().splitlines())

    game = call(web, "CreateGame", BOTS, traceparent=TRACEPARENT)[1]["game"]["id"]
    until(lambda: is_traced(game), "the game's line has no traceparent")

    asked = {"access_control_request_method": "POST", "access_control_request_headers": "traceparent"}
    preflight = send(address, "OPTIONS", "/referee.v1.RefereeService/GetGame", origin=ORIGIN, **asked)
    assert preflight.headers["access-control-allow-headers"] == "traceparent"
    call_grpc_web(address, "GetGame", frame(b""), origin=ORIGIN, traceparent=TRACEPARENT)
    until(lambda: is_traced("GAME_NOT_FOUND"), "the refusal's line has no traceparent")
