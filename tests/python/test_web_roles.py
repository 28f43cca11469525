"""Every HTTP route and every call, with every kind of key, with and without --public."""

import json
import re
import uuid
from typing import NamedTuple

import pytest

from support import ROOT, until
from web import KEYS, WITH_KEYS, WRONG_KEY, bearer, call, send, serving_both_ports

ROLES = {**KEYS, "service": "the-long-key-of-the-service"}
WITH_ROLES = {"REFEREE_API_KEYS": f"{WITH_KEYS['REFEREE_API_KEYS']},service:{ROLES['service']}"}
CALLERS = {"none": None, "wrong": WRONG_KEY, **ROLES}


class AllowedCallers(NamedTuple):
    by_default: str
    if_public: str | None = None


ALL_BUT_WRONG = "none spectator bot team service organizer"
UNCHECKED = AllowedCallers(f"wrong {ALL_BUT_WRONG}")
ANYONE = AllowedCallers(ALL_BUT_WRONG)
KEY_HOLDERS = AllowedCallers("spectator bot team service organizer", if_public=ALL_BUT_WRONG)
READERS = AllowedCallers("spectator team service organizer", if_public=ALL_BUT_WRONG)
INSPECTORS = AllowedCallers("spectator organizer")
CREATORS = AllowedCallers("team service organizer")
SCHEDULERS = AllowedCallers("service organizer")
ORGANIZERS = AllowedCallers("organizer")

OK = (200, None)
NOT_A_CALL_HERE = (400, "INVALID_FIELD")
BAD_TOKEN = (403, "BAD_SEAT_TOKEN")


class Row(NamedTuple):
    """`route` is a GET route as the source has it, or a call's name. `Resources` fills in each `<name>`."""

    route: str
    allowed: AllowedCallers
    # A GET's path, if the route has parameters, or a call's message.
    request: str | dict | None = None
    # What those who are admitted get.
    answer: tuple = OK
    seat_token: str = ""


GAME = {"gameId": "<game>"}
TOURNAMENT = {"tournamentId": "<tournament>"}
SEAT = {**GAME, "seatToken": "<seat_token>"}
PLAN = {"agents": [{"name": name, "bot": "random"} for name in "ab"], "format": "TOURNAMENT_FORMAT_ROUND_ROBIN"}

TABLE = [
    Row("/", UNCHECKED),
    Row("/games", UNCHECKED),
    Row("/games/{id}", UNCHECKED, "/games/<game>"),
    Row("/tournaments", UNCHECKED),
    Row("/tournaments/{id}", UNCHECKED, "/tournaments/<tournament>"),
    Row("/ladders", UNCHECKED),
    Row("/ladders/{name}", UNCHECKED, "/ladders/open"),
    Row("/ladders/{name}/bots/{bot}", UNCHECKED, "/ladders/open/bots/random"),
    Row("/bots/{name}", UNCHECKED, "/bots/random"),
    Row("/keys", UNCHECKED),
    Row("/assets/{*name}", UNCHECKED, "/assets/style.css"),
    Row("/healthz", UNCHECKED),
    Row("/metrics", INSPECTORS),
    # Only the CS4341 commands have a game for it, and they have no keys.
    Row("/game-state", ANYONE, answer=(404, None)),
    Row("/api/games/events", READERS),
    Row("/api/games/{id}/events", READERS, "/api/games/<game>/events"),
    Row("/api/games/{id}/events", ANYONE, "/api/games/<game>/events", seat_token="<seat_token>"),
    Row("/api/games/{id}/events", ANYONE, "/api/games/<game>/events", BAD_TOKEN, seat_token="<organizer_token>"),
    Row("/api/results/events", READERS),
    Row("/api/tournaments/{id}/events", READERS, "/api/tournaments/<tournament>/events"),
    Row("/page/session", ANYONE),
    Row("/page/look", ANYONE, "/page/look?rules=laskermorris"),
    Row("/page/protocols", ANYONE, "/page/protocols?rules=chess"),
    Row("/page/overview", READERS),
    Row("/page/results", READERS),
    Row("/page/record/{id}", READERS, "/page/record/<game>"),
    Row("/page/record/{id}", ANYONE, "/page/record/<game>", seat_token="<seat_token>"),
    Row("/page/hints/{id}", READERS, "/page/hints/<game>"),
    Row("/page/hints/{id}", ANYONE, "/page/hints/<game>", seat_token="<seat_token>"),
    Row("/page/hints/{id}", ANYONE, "/page/hints/<game>", BAD_TOKEN, seat_token="<organizer_token>"),
    Row("/page/tournaments", READERS),
    Row("/page/tournaments/{id}", READERS, "/page/tournaments/<tournament>"),
    Row("/page/tournaments/{id}/status", READERS, "/page/tournaments/<tournament>/status"),
    Row("/page/matches/{id}", READERS, "/page/matches/<tournament>"),
    Row("ListRules", KEY_HOLDERS),
    Row("ListGames", READERS),
    Row("ListBots", READERS),
    Row("ListNodes", INSPECTORS),
    Row("CreateGame", CREATORS, {"player1": {"bot": "reds"}, "player2": {"bot": "random"}}),
    Row("CreateGame", SCHEDULERS, {"player1": {"bot": "random"}, "player2": {"bot": "random"}}),
    Row("GetGame", READERS, GAME),
    Row("GetGame", ANYONE, SEAT),
    Row("GetGame", ANYONE, {**GAME, "seatToken": "<organizer_token>"}, BAD_TOKEN),
    Row("SubmitMove", ANYONE, {**SEAT, "move": "b2"}),
    Row("SubmitMove", ANYONE, {**GAME, "move": "b2"}, BAD_TOKEN),
    Row("Resign", ANYONE, SEAT),
    Row("Resign", ANYONE, GAME, BAD_TOKEN),
    Row("AbortGame", ORGANIZERS, GAME),
    Row("AbortGame", ANYONE, {**GAME, "organizerToken": "<organizer_token>"}),
    Row("CreateTournament", SCHEDULERS, PLAN),
    Row("GetTournament", READERS, TOURNAMENT),
    Row("ListTournaments", READERS),
    Row("ListTournamentGames", READERS, TOURNAMENT),
    Row("CancelTournament", ORGANIZERS, TOURNAMENT),
    Row("CancelTournament", ANYONE, {**TOURNAMENT, "organizerToken": "<tournament_token>"}),
    Row("CreateKey", ORGANIZERS, {"name": "<new_name>", "role": "ROLE_SPECTATOR"}),
    Row("ListKeys", ORGANIZERS),
    Row("RotateKey", ORGANIZERS, {"name": "<key_name>"}),
    Row("RevokeKey", ORGANIZERS, {"name": "<key_name>"}),
    Row("ListLadders", READERS),
    Row("GetLadder", READERS, {"name": "open"}),
    Row("GetLadderBot", READERS, {"ladder": "open", "bot": "random"}),
    Row("ListLadderGames", READERS, {"ladder": "open"}),
    Row("DisqualifyBot", ORGANIZERS, {"ladder": "open", "bot": "minimax"}),
    Row("ReinstateBot", ORGANIZERS, {"ladder": "open", "bot": "minimax"}),
    Row("VoidLadderGame", ORGANIZERS, {"ladder": "open", "gameId": "<rated_game>"}),
    Row("PauseLadder", ORGANIZERS, {"ladder": "open"}),
    Row("ResumeLadder", ORGANIZERS, {"ladder": "open"}),
    # Streams, an endpoint's call, and the calls between nodes.
    *(
        Row(name, ANYONE, answer=NOT_A_CALL_HERE)
        for name in [
            "Play",
            "WatchGame",
            "WatchGames",
            "WatchResults",
            "WatchTournament",
            "ChooseMove",
            "Beat",
            "Answer",
            "Follow",
            "GetPage",
        ]
    ),
]


def call_as_organizer(web, method, message):
    status, reply = call(web, method, message, **bearer(KEYS["organizer"]))
    assert status == 200, reply
    return reply


class Resources:
    """What one request acts on. Each resource is created on first use, so that every caller gets a fresh one."""

    def __init__(self, web):
        self.web = web
        self.created = {"new_name": uuid.uuid4().hex}

    def fill_in(self, text):
        return re.sub(r"<(\w+)>", lambda name: self.get(name[1]), text)

    def get(self, name):
        if name not in self.created:
            factories = {
                "game": self.game,
                "tournament": self.tournament,
                "key_name": self.key,
                "rated_game": self.rated_game,
            }
            self.created |= factories[name]()
        return self.created[name]

    def game(self):
        created = call_as_organizer(self.web, "CreateGame", {"timeControl": {"unlimited": True}})
        tokens = {"seat_token": created["player1Token"], "organizer_token": created["organizerToken"]}
        return {"game": created["game"]["id"], **tokens}

    def tournament(self):
        """The tournament keeps running, since the team's bot never connects."""
        agents = [{"name": bot, "bot": bot} for bot in ["reds", "random"]]
        created = call_as_organizer(self.web, "CreateTournament", {**PLAN, "agents": agents})
        return {"tournament": created["tournament"]["id"], "tournament_token": created["organizerToken"]}

    def rated_game(self):
        listed = call_as_organizer(self.web, "ListLadderGames", {"ladder": "open"})
        return {"rated_game": listed["games"][0]["gameId"]}

    def key(self):
        created = call_as_organizer(self.web, "CreateKey", {"name": self.get("new_name"), "role": "ROLE_SPECTATOR"})
        return {"key_name": created["info"]["name"]}


@pytest.fixture(scope="module", params=[False, True], ids=["private", "public"])
def server(request, tmp_path_factory):
    """The dashboard's address, and whether it is public."""
    config = tmp_path_factory.mktemp("roles") / "referee.toml"
    config.write_text('[ladders.open]\nrules = "tictactoe"\nbots = ["random", "minimax"]\npause = "1h"\n')
    high_limits = ["--max-wrong-keys", "1000", "--max-tournaments", "1000", "--max-team-calls", "1000"]
    flags = [
        "--config",
        config,
        "--store",
        config.with_name("db"),
        "--shutdown-grace",
        "0",
        "--log-level",
        "warn",
        *high_limits,
    ]
    with serving_both_ports(*flags, *(["--public"] if request.param else []), env=WITH_ROLES) as (_, web):
        until(
            lambda: call_as_organizer(web, "GetLadder", {"name": "open"})["ladder"].get("standings"), "no ladder game"
        )
        yield web, request.param


def attempt(web, row, key):
    resources = Resources(web)
    if row.route.startswith("/"):
        path = resources.fill_in(row.request or row.route)
        response = send(web, "GET", path, seat_token=resources.fill_in(row.seat_token), **bearer(key))
    else:
        response = send(
            web, "POST", f"/api/{row.route}", resources.fill_in(json.dumps(row.request or {})), **bearer(key)
        )
    with response:
        is_refusal = response.status != 200 and response.headers["content-type"] == "application/json"
        reason = json.load(response)["reason"] if is_refusal else None
        return response.status, reason


@pytest.mark.parametrize("row", TABLE, ids=lambda row: row.route)
def test_it_admits_whom_it_should(server, row):
    web, is_public = server
    admitted = row.allowed.by_default.split()
    if is_public and row.allowed.if_public:
        admitted = row.allowed.if_public.split()

    def expected(caller):
        refusal = (403, "ROLE_NOT_ALLOWED") if caller in ROLES else (401, "BAD_API_KEY")
        return row.answer if caller in admitted else refusal

    answers = {caller: attempt(web, row, key) for caller, key in CALLERS.items()}
    assert answers == {caller: expected(caller) for caller in CALLERS}


def test_the_dashboard_offers_new_games_to_services_and_organizers(server):
    sessions = {role: json.load(send(server[0], "GET", "/page/session", **bearer(key))) for role, key in ROLES.items()}
    assert {session["role"] for session in sessions.values() if session["mayStartGames"]} == {"service", "organizer"}


def test_every_route_has_a_row():
    routes = set()
    web = ROOT / "src" / "web"
    for path in web.rglob("*.rs"):
        source = path.read_text()
        prefix = "/page" if path.is_relative_to(web / "page") else ""
        for method, route, verb in re.findall(r'\.(route|nest|\w+_service|fallback)\(\s*(?:"(.*?)",\s*(\w+))?', source):
            routes.add((method, prefix + route, verb))
    rows = {("route", row.route, "get") for row in TABLE if row.route.startswith("/")}
    assert routes == rows | {("route", "/api/{method}", "post"), ("nest", "/page", "page")}


def test_every_call_has_a_row():
    protos = "".join(path.read_text() for path in (ROOT / "proto").rglob("*.proto"))
    calls = set(re.findall(r"^\s*rpc (\w+)", protos, re.MULTILINE))
    assert calls == {row.route for row in TABLE if not row.route.startswith("/")}
