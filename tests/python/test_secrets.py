"""Plays a hidden game whose secrets are marked, and searches all that each kind of caller can get for those marks."""

import contextlib
import json
import re
import subprocess
import sys
import threading
from collections import defaultdict
from http.client import HTTPException
from pathlib import Path

import grpc
import pytest

from postgres import database
from referee import pb, rpc
from support import REFEREE, ROOT, attempt, environment, until
from web import KEYS, WITH_KEYS, bearer, call, call_grpc_web, frame, metadata, outbox, send, serving_both_ports

SEED = 8_675_309_424_242
# Sent with the moves. It is a secret from everyone, its sender included.
EVALUATION = {"centipawns": 31_415, "depth": 27}

# X, O and A are remote players, B is a connected bot, and C is a spawned one.
SIDES = "XOABC"

# Keeps all that it is sent, and has secrets of its own on stderr.
SPAWNED_BOT = """
import json, sys
for step, line in enumerate(sys.stdin, 1):
    if "C" == (side := json.loads(line)["side"]):
        open(sys.argv[1], "a").write(line)
    print(f"SECRET-{side}-stderr", file=sys.stderr, flush=True)
    print(f"SECRET-{side}-move-{step}", flush=True)
"""

GAME = {"gameId": "<game>", "seatToken": "<token>"}
TOURNAMENT = {"tournamentId": "<tournament>"}
VIEWS = [{}, *({"viewAs": f"SIDE_{side}"} for side in SIDES)]
RETRIES = [{**GAME, "ply": ply, "move": move} for ply in (0, 1, 2, 5, 6, 99) for move in ("guess", "<own_first_move>")]

# The messages to try for each unary call. None of them may end a game, since all would then be open.
CALLS = {
    "CreateGame": ["<request>"],
    "GetGame": [GAME | view for view in VIEWS] + [{"gameId": "<rated_game>"} | view for view in VIEWS],
    "SubmitMove": RETRIES,
    "Resign": [{"gameId": "<game>", "seatToken": "<token_of_leaver>"}],
    "AbortGame": [{"gameId": "<tournament_game>"}],
    "ListRules": [{}],
    "ListGames": [{}, {"withMoves": True}],
    "ListBots": [{}],
    "ListNodes": [{}],
    "CreateTournament": [{}],
    "GetTournament": [TOURNAMENT],
    "ListTournaments": [{}],
    "ListTournamentGames": [TOURNAMENT],
    "CancelTournament": [{"tournamentId": "<game>"}],
    "CreateKey": [{}],
    "ListKeys": [{}],
    "RotateKey": [{}],
    "RevokeKey": [{}],
    "ListLadders": [{}],
    "GetLadder": [{"name": "open"}],
    "GetLadderBot": [{"ladder": "open", "bot": "reds"}],
    "ListLadderGames": [{"ladder": "open"}],
    "DisqualifyBot": [{"ladder": "open", "bot": "nobody"}],
    "ReinstateBot": [{"ladder": "open", "bot": "reds"}],
    "VoidLadderGame": [{"ladder": "open", "gameId": "<game>"}],
    "PauseLadder": [{"name": "nothing"}],
    "ResumeLadder": [{"name": "nothing"}],
}

# `Spy.follow_everything` and `play` read these.
STREAMS = {"WatchGame", "WatchGames", "WatchResults", "WatchTournament", "Play"}

# Only the referee makes these calls: to an endpoint, with the `Turn` that `Play` has, or to its own nodes.
NOT_FOR_CALLERS = {"ChooseMove", "Beat", "Answer", "Follow", "GetPage"}

PAGES = {
    "/": "/",
    "/games": "/games",
    "/games/{id}": "/games/<game>",
    "/tournaments": "/tournaments",
    "/tournaments/{id}": "/tournaments/<tournament>",
    "/ladders": "/ladders",
    "/ladders/{name}": "/ladders/open",
    "/ladders/{name}/bots/{bot}": "/ladders/open/bots/reds",
    "/bots/{name}": "/bots/reds",
    "/keys": "/keys",
    "/assets/{*name}": "/assets/app.js",
    "/healthz": "/healthz",
    "/metrics": "/metrics",
    "/game-state": "/game-state",
    "/page/session": "/page/session",
    "/page/look": "/page/look?rules=secrets",
    "/page/protocols": "/page/protocols?rules=secrets",
    "/page/results": "/page/results",
    "/page/hints/{id}": "/page/hints/<game>",
    "/page/record/{id}": "/page/record/<game>",
    "/page/tournaments": "/page/tournaments",
    "/page/tournaments/{id}/status": "/page/tournaments/<tournament>/status",
}

STREAMED_PAGES = {
    "/api/games/events": "/api/games/events",
    "/api/games/{id}/events": "/api/games/<game>/events",
    "/api/results/events": "/api/results/events",
    "/api/tournaments/{id}/events": "/api/tournaments/<tournament>/events",
    "/page/overview": "/page/overview",
    "/page/tournaments/{id}": "/page/tournaments/<tournament>",
    "/page/matches/{id}": "/page/matches/<tournament>",
}


def test_every_call_and_route_is_covered():
    protos = "".join(path.read_text() for path in (ROOT / "proto").rglob("*.proto"))
    assert set(re.findall(r"^\s*rpc (\w+)", protos, re.MULTILINE)) == {*CALLS, *STREAMS, *NOT_FOR_CALLERS}

    web = ROOT / "src" / "web"
    routes = {
        ("/page" if path.is_relative_to(web / "page") else "") + route
        for path in web.rglob("*.rs")
        for route in re.findall(r'\.route\(\s*"(.*?)"', path.read_text())
    }
    assert routes == {*PAGES, *STREAMED_PAGES, "/api/{method}"}


class Spy:
    """One caller, who keeps every byte that it gets. It may know the secrets of the `side` that it plays."""

    def __init__(self, name, names, key=None, side=None):
        self.name = name
        self.names = {"token": "", "own_first_move": "guess", "token_of_leaver": "", **names}
        self.key = key
        self.side = side
        self.seen = defaultdict(bytearray)
        self.live_streams = []

    def fill_in(self, text):
        text = text.replace('"<request>"', self.names["request"])
        return re.sub(r"<(\w+)>", lambda name: self.names[name[1]], text)

    def post(self, web, method, message):
        response = send(web, "POST", f"/api/{method}", self.fill_in(json.dumps(message)), **bearer(self.key))
        body = response.read()
        self.seen[method] += str(response.headers).encode() + body
        return json.loads(body)

    def get(self, web, path):
        return send(web, "GET", self.fill_in(path), seat_token=self.names["token"], **bearer(self.key))

    def keep(self, source, response):
        """Reads a stream in the background."""

        def read():
            with contextlib.suppress(OSError, HTTPException):
                while piece := response.read1():
                    self.seen[source] += piece

        self.seen[source] += str(response.headers).encode()
        threading.Thread(target=read, daemon=True).start()

    def follow_everything(self, node, label):
        address, web = node
        for path in [*STREAMED_PAGES.values(), "/api/games/<game>/events?view_as=O"]:
            response = self.get(web, path)
            self.keep(f"{label} {path}", response)
            if response.status == 200 and path in ("/api/games/events", "/api/games/<game>/events"):
                self.live_streams.append(f"{label} {path}")
        requests = {
            "RefereeService/WatchGame": pb.WatchGameRequest(game_id=self.names["game"], seat_token=self.names["token"]),
            "RefereeService/WatchGames": pb.WatchGamesRequest(),
            "RefereeService/WatchResults": pb.WatchResultsRequest(),
        }
        for method, request in requests.items():
            body = frame(request.SerializeToString())
            self.keep(f"{label} {method}", call_grpc_web(address, method.split("/")[1], body, **bearer(self.key)))
        # The tournament's id is field 1 of its request too.
        body = frame(pb.WatchGameRequest(game_id=self.names["tournament"]).SerializeToString())
        path = "/referee.v1.TournamentService/WatchTournament"
        response = send(address, "POST", path, body, content_type="application/grpc-web+proto", **bearer(self.key))
        self.keep(f"{label} WatchTournament", response)

    def ask_everything(self, node):
        _, web = node
        for method, messages in CALLS.items():
            for message in messages:
                # A guess on a side's own turn would be a move.
                if not (method == "SubmitMove" and self.side == "O" and message["ply"] == 6):
                    self.post(web, method, message)
        for path in PAGES.values():
            response = self.get(web, path)
            self.seen[path] += str(response.headers).encode() + response.read()

    def leaks(self):
        found = {}
        for source, data in list(self.seen.items()):
            # The rules' example of a move comes from a sample game.
            text = data.decode(errors="replace").replace('"exampleMove":"SECRET-X-move-1"', "")
            owners = set(re.findall(r"SECRET-(\w+)", text.upper())) - {self.side}
            if owners or str(SEED).encode() in data:
                found[f"{self.name}: {source}"] = owners or "the seed"
            elif '"centipawns"' in text or pb.Evaluation(**EVALUATION).SerializeToString() in data:
                found[f"{self.name}: {source}"] = "an evaluation"
        return found

    def has_seen(self, text):
        return any(text.encode() in data for data in list(self.seen.values()))


@contextlib.contextmanager
def servers(folder, is_listed, node_count):
    """Yields each node's addresses, and the flags with which a command reads their store."""
    script = Path(__file__).with_name("secrets.luau").read_text()
    (folder / "secrets.luau").write_text(f"local IS_LISTED = {str(is_listed).lower()}\n{script}")
    (folder / "bot.py").write_text(SPAWNED_BOT)
    (folder / "referee.toml").write_text('[ladders.open]\nrules = "secrets"\nbots = ["random"]\ntimeout = "10m"\n')
    flags = ["--config", folder / "referee.toml", "--rules-dir", folder, "--public", "--log-level", "trace"]
    flags += ["--bot", f"spawned={sys.executable} {folder / 'bot.py'} {folder / 'input'}", "--shutdown-grace", "0"]
    flags += ["--max-team-calls", "100000", "--max-wrong-keys", "100000"]
    with contextlib.ExitStack() as stack:
        if node_count == 1:
            store = ["--store", folder / "db"]
        else:
            store = ["--database-url", stack.enter_context(database())]
            flags += ["--secret-file", folder / "secret", "--lease", "30s"]
        nodes = [
            stack.enter_context(serving_both_ports(*flags, *store, env=WITH_KEYS, log=folder / f"log{number}"))
            for number in range(node_count)
        ]
        if node_count > 1:
            for _, web in nodes:
                until(lambda web=web: count_ready_nodes(web) == node_count, "the cluster did not form")
        yield nodes, store


def count_ready_nodes(web):
    _, reply = call(web, "ListNodes", {}, **bearer(KEYS["organizer"]))
    return sum(node.get("isReady", False) for node in reply.get("nodes", []))


def as_organizer(web, method, message):
    status, reply = call(web, method, message, **bearer(KEYS["organizer"]))
    assert status == 200, reply
    return reply


@contextlib.contextmanager
def play(address, role, **hello):
    """Connects a bot. Yields the list that its updates are added to, and the function that sends a message."""
    updates = []
    first = pb.PlayRequest(hello=pb.Hello(all_kinds=True, capacity=4, **hello))
    with grpc.insecure_channel(address) as channel, outbox(first) as (requests, send_message):

        def read():
            with contextlib.suppress(grpc.RpcError):
                for update in rpc.RefereeServiceStub(channel).Play(requests, metadata=metadata(KEYS[role])):
                    updates.append(update)

        threading.Thread(target=read, daemon=True).start()
        until(lambda: updates, "the bot was not welcomed")
        yield updates, send_message


def start_rated_games(web):
    """Starts a tournament. Its game and the ladder's then wait, with a sealed move each, for a team that is silent."""
    agents = [{"name": bot, "bot": bot} for bot in ("reds", "random")]
    plan = {"rules": "secrets", "agents": agents, "format": "TOURNAMENT_FORMAT_ROUND_ROBIN"}
    created = as_organizer(web, "CreateTournament", plan | {"timeControl": {"moveTimeout": "600s"}})
    tournament = created["tournament"]["id"]

    def game_with_sealed_move(game_filter):
        games = as_organizer(web, "ListGames", {"filter": game_filter}).get("games", [])
        return next((game["id"] for game in games if game.get("sealedMoves")), None)

    return {
        "tournament": tournament,
        "tournament_game": until(lambda: game_with_sealed_move({"labels": {"tournament": tournament}}), "no game"),
        "rated_game": until(lambda: game_with_sealed_move({"ladder": "open"}), "no ladder game"),
    }


def run_commands(stack, folder, nodes, store, game):
    """Returns the file that each command has written to. Those that follow the game are still running."""
    sources = [store, *(["--server", f"http://{address}"] for address, _ in nodes)]
    variables = {"REFEREE_API_KEY": KEYS["organizer"]}
    outputs = []
    for source in sources:
        for command in (["games"], ["games", "--json"], ["export"]):
            done = attempt(REFEREE, *command, *source, env=variables)
            assert done.returncode == 0, done.stderr
            outputs.append(folder / f"output{len(outputs)}")
            outputs[-1].write_text(done.stdout + done.stderr)
        if source[0] == "--database-url":
            continue
        outputs.append(folder / f"output{len(outputs)}")
        file = stack.enter_context(outputs[-1].open("w"))
        command = [REFEREE, "watch", game, *source]
        process = stack.enter_context(subprocess.Popen(command, env=environment(variables), stdout=file, stderr=file))
        stack.callback(process.terminate)
        until(lambda: "made an illegal move" in outputs[-1].read_text(), f"{command} did not catch up")
    return outputs


@pytest.mark.parametrize("node_count", [1, 2], ids=["one server", "cluster"])
@pytest.mark.parametrize("is_listed", [True, False], ids=["listed moves", "free text"])
def test_nobody_gets_a_secret_that_is_not_theirs_until_the_game_has_ended(tmp_path, is_listed, node_count):
    with contextlib.ExitStack() as stack:
        nodes, store = stack.enter_context(servers(tmp_path, is_listed, node_count))
        # In a cluster the first node has the bots' games, so the last must forward every call.
        address, web = nodes[-1]
        stack.enter_context(play(address, "team", name="reds", ladders=["open"]))
        updates_of_b, send_as_b = stack.enter_context(play(address, "bot", name="alice"))

        request = {
            "requestId": "once",
            "rules": "secrets",
            "morePlayers": [{}, {"bot": "alice"}, {"bot": "spawned"}],
            "timeControl": {"moveTimeout": "600s"},
            "illegalMovesAllowed": 1,
            "seed": str(SEED),
        }
        created = as_organizer(web, "CreateGame", request)
        game = created["game"]["id"]
        names = {"game": game, "request": json.dumps(request), **start_rated_games(web)}
        tokens = [created["player1Token"], created["player2Token"], created["moreTokens"][0]]
        seats = {
            side: Spy(side, names | {"token": token, "own_first_move": f"SECRET-{side}-move-1"}, side=side)
            for side, token in zip("XOA", tokens, strict=True)
        }
        seats["A"].names["token_of_leaver"] = tokens[2]
        spies = [*seats.values(), Spy("no key", names), *(Spy(role, names, key) for role, key in KEYS.items())]
        service_key = as_organizer(web, "CreateKey", {"name": "scores", "role": "ROLE_SERVICE"})["key"]
        spies.append(Spy("service", names, service_key))
        for spy in spies:
            for number, node in enumerate(nodes):
                spy.follow_everything(node, f"live on node {number}")

        def snapshot():
            return as_organizer(web, "GetGame", {"gameId": game})["game"]

        def submit(side, step, move):
            ply = len(SIDES) * (step - 1) + SIDES.index(side)
            return seats[side].post(web, "SubmitMove", {**GAME, "ply": ply, "move": move, "evaluation": EVALUATION})

        def move_as_b(step):
            ply = len(SIDES) * (step - 1) + SIDES.index("B")
            until(lambda: any(update.turn.ply == ply for update in updates_of_b), "B got no turn")
            move = pb.BotMove(game_id=game, ply=ply, move=f"SECRET-B-move-{step}", evaluation=EVALUATION)
            send_as_b(pb.PlayRequest(move=move))

        # The first step is played. In the second, O has a move rejected, A forfeits, and the others' moves are sealed.
        move_as_b(1)
        for side in seats:
            assert "reason" not in submit(side, 1, f"SECRET-{side}-move-1")
        move_as_b(2)
        assert "reason" not in submit("X", 2, "SECRET-X-move-2")
        assert submit("O", 2, "SECRET-O-move-7")["reason"] == "ILLEGAL_MOVE"
        until(lambda: len(snapshot().get("sealedMoves", [])) == 3, "the bots did not move")
        for text in ("SECRET-A-move-8", "SECRET-A-move-9"):
            assert submit("A", 2, text)["reason"] == "ILLEGAL_MOVE"

        for spy in spies:
            for number, node in enumerate(nodes):
                spy.follow_everything(node, f"late on node {number}")
                spy.ask_everything(node)
            for stream in spy.live_streams:
                if not stream.startswith("late") or "<game>" in stream:
                    until(lambda data=spy.seen[stream]: b"sideLeft" in data, f"{spy.name}'s {stream} is behind")

        connected = Spy("the connected bot", names, side="B")
        connected.seen["Play"] += b"".join(update.SerializeToString() for update in updates_of_b)
        spawned = Spy("the spawned bot", names, side="C")
        spawned.seen["stdin"] += (tmp_path / "input").read_bytes()
        operator = Spy("the operator", names)
        for path in [*run_commands(stack, tmp_path, nodes, store, game), *tmp_path.glob("log*")]:
            operator.seen[path.name] += path.read_bytes()

        assert snapshot()["state"] == "GAME_STATE_RUNNING"
        assert {key: leak for spy in [*spies, connected, spawned, operator] for key, leak in spy.leaks().items()} == {}
        for spy in [seats["X"], seats["O"], connected, spawned]:
            for secret in ("view", "observation", "move-1"):
                assert spy.has_seen(f"SECRET-{spy.side}-{secret}"), f"{spy.name} lacks its own {secret}"

        assert "outcome" in submit("O", 2, "SECRET-O-move-2")
        public = Spy("no key", names)
        public.ask_everything(nodes[-1])
        for secret in ("X-move-2", "B-move-1", "C-view", "A-move-9"):
            assert f"SECRET-{secret}".upper() in public.seen["GetGame"].decode().upper()
        assert [move.get("evaluation") for move in snapshot()["moves"][:5]] == [EVALUATION] * 4 + [None]
        assert not public.has_seen("SECRET-deck")
