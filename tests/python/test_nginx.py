"""examples/nginx.conf, under a real nginx."""

import collections
import contextlib
import json
import re
import shlex
import shutil
import signal
import socket
import subprocess
from pathlib import Path
from typing import NamedTuple

import grpc
import pytest

from referee import pb, rpc
from support import EXAMPLES, REFEREE, STARTER, attempt, environment, example, play, run, running, until
from web import (
    BOTS,
    KEYS,
    WITH_KEYS,
    WRONG_KEY,
    Endpoint,
    addresses_of_wrong_keys,
    bearer,
    call,
    call_grpc_web,
    frame,
    frames,
    make_certificate,
    metadata,
    outbox,
    read_addresses,
    send,
    serving_both_ports,
)

NAME = "referee.example.org"
ORGANIZER = bearer(KEYS["organizer"])

# Stands in for Debian's main config. The defaults that the site must override are shrunk, so that tests hit them.
MAIN_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events { worker_connections 768; }
http {
    gzip on;
    log_format connections $connection;
    access_log connections.log connections;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;

    client_body_timeout 1s;
    proxy_read_timeout 1s;
    grpc_read_timeout 1s;
    keepalive_time 1s;
    keepalive_requests 10;

    include site.conf;
}
"""


class ReverseProxy(NamedTuple):
    endpoint: Endpoint
    port: int
    folder: Path

    def channel(self):
        return grpc.secure_channel(
            self.endpoint.address, grpc.ssl_channel_credentials(self.endpoint.certificate.read_bytes())
        )

    def environment(self, key):
        """The variables that point the `referee` commands at this proxy."""
        server = f"https://{self.endpoint.address}"
        return {"REFEREE_SERVER": server, "REFEREE_CA_CERT": str(self.endpoint.certificate), "REFEREE_API_KEY": key}


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


def flags_of_the_example(folder):
    site = (EXAMPLES / "nginx.conf").read_text()
    flags = shlex.split(re.search(r"^# +referee serve (.*)", site, re.MULTILINE)[1])
    (folder / "referee.toml").touch()
    flags[flags.index("referee.toml")] = folder / "referee.toml"
    return [*flags, "--shutdown-grace", "0"]


@contextlib.contextmanager
def nginx(folder, certificate, server, web, *, has_html_errors=False):
    """nginx with the example as its site. With `has_html_errors` it gives gRPC calls its usual error pages."""
    assert shutil.which("nginx"), "nginx must be on the PATH"
    site = (EXAMPLES / "nginx.conf").read_text()
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
    changes = {
        "listen 443 ": f"listen 127.0.0.1:{port} ",
        # A container may have no IPv6.
        "listen [::]:443 ": f"listen 127.0.0.9:{port} ",
        "127.0.0.1:8000;": f"{web};",
        "127.0.0.1:50051;": f"{server};",
        "/etc/ssl/certs/referee.pem": str(certificate[0]),
        "/etc/ssl/private/referee.key": str(certificate[1]),
    }
    if has_html_errors:
        changes["error_page 502 504 = @grpc_unavailable;"] = ""
    for printed, own in changes.items():
        assert site.count(printed) == 1, printed
        site = site.replace(printed, own)
    (folder / "site.conf").write_text(site)
    (folder / "nginx.conf").write_text(MAIN_CONFIG)
    with running("nginx", "-p", folder, "-c", folder / "nginx.conf", "-e", "stderr"):
        until(lambda: is_listening(port), "nginx has not started")
        yield ReverseProxy(Endpoint(f"127.0.0.1:{port}", certificate[0]), port, folder)


@pytest.fixture
def proxy(tmp_path, certificate):
    """nginx, and behind it a server with the flags that the example gives."""
    with (
        serving_both_ports(*flags_of_the_example(tmp_path), env=WITH_KEYS, log=tmp_path / "log") as (server, web),
        nginx(tmp_path, certificate, server, web) as proxy,
    ):
        yield proxy


@pytest.fixture
def start():
    """Starts commands, and kills them after the test."""
    processes = []

    def start(*command, env):
        processes.append(subprocess.Popen(command, env=environment(env), stdout=subprocess.PIPE, text=True))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def is_available(proxy, name):
    bots = call(proxy.endpoint, "ListBots", {}, **ORGANIZER)[1]["bots"]
    return any(bot["name"] == name and bot.get("available") for bot in bots)


def next_event(response, kind):
    return next(json.loads(line[5:]) for line in response if line.startswith(b"data:") and kind.encode() in line)


def let_a_game_time_out(referee):
    """Takes twice as long as the shrunken timeouts."""
    request = pb.CreateGameRequest(time_control={"move_timeout": {"seconds": 2}})
    game = referee.CreateGame(request, metadata=metadata(KEYS["organizer"])).game
    *_, last = referee.WatchGame(pb.WatchGameRequest(game_id=game.id), metadata=metadata(KEYS["organizer"]))
    assert last.event.game_finished.outcome.reason == pb.END_REASON_TIMEOUT


@pytest.mark.timeout(30)
def test_each_event_arrives_while_its_game_goes_on(proxy):
    headers = {"host": f"{NAME}:{proxy.port}", "accept_encoding": "gzip", **ORGANIZER}
    created = call(proxy.endpoint, "CreateGame", {"timeControl": {"unlimited": True}}, **headers)[1]
    game = created["game"]["id"]
    streams = [
        send(proxy.endpoint, "GET", path, **headers) for path in [f"/api/games/{game}/events", "/api/games/events"]
    ]
    for move, seat in [("b2", "player1Token"), ("a1", "player2Token")]:
        call(proxy.endpoint, "SubmitMove", {"gameId": game, "seatToken": created[seat], "move": move}, **headers)
        for stream in streams:
            assert next_event(stream, "movePlayed")["event"]["movePlayed"]["move"]["notation"] == move


@pytest.mark.parametrize(
    ("host", "origin", "fetch_site", "status"),
    [
        (NAME, f"https://{NAME}:PORT", "same-origin", 200),
        (NAME, f"https://{NAME}:PORT", None, 200),
        (NAME, "https://evil.example:PORT", "cross-site", 403),
        (NAME, "https://evil.example", None, 403),
        (NAME, f"https://{NAME}:1", "same-site", 403),
        (NAME, f"https://{NAME}", "same-site", 403),
        ("evil.example", "https://evil.example:PORT", "same-origin", 403),
    ],
)
def test_only_the_dashboards_own_page_may_post(proxy, host, origin, fetch_site, status):
    headers = {"host": f"{host}:{proxy.port}", "origin": origin.replace("PORT", str(proxy.port)), **ORGANIZER}
    if fetch_site:
        headers["sec_fetch_site"] = fetch_site
    answer = call(proxy.endpoint, "CreateGame", BOTS, **headers)
    assert answer[0] == status
    assert answer[1].get("reason") == ("FOREIGN_ORIGIN" if status == 403 else None)


def test_a_browser_starts_a_game_and_reads_its_events(proxy, friend):
    friend.devtools("Security.setIgnoreCertificateErrors", ignore=True)
    friend.open(f"https://{proxy.endpoint.address}/")
    script = """const [headers, body] = arguments;
        return fetch("/api/CreateGame", { method: "POST", headers, body })
            .then((response) => response.json())
            .then(({ game }) => fetch(`/api/games/${game.id}/events`, { headers }))
            .then((response) => response.text())"""
    assert "gameFinished" in friend.run(script, ORGANIZER, json.dumps(BOTS))


def test_a_connected_bot_plays_a_game(proxy):
    with running(
        REFEREE, "connect", "--name", "alice", "--", *shlex.split(STARTER), env=proxy.environment(KEYS["bot"])
    ):
        until(lambda: is_available(proxy, "alice"), "the bot has not connected")
        game = play(
            "alice", "random", "--server", f"https://{proxy.endpoint.address}", env=proxy.environment(KEYS["organizer"])
        )
    assert game.player1.bot == "alice", game.outcome.message
    assert game.outcome.reason == pb.END_REASON_RULES, game.outcome.message


@pytest.mark.parametrize("has_html_errors", [False, True], ids=["as shipped", "with HTML errors"])
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_every_client_outlasts_a_restart_of_the_server(tmp_path, certificate, start, stop, has_html_errors):
    def serve(grpc_address, web_address):
        flags = ["--listen", grpc_address, "--web", web_address, "--store", tmp_path / "referee.db"]
        process = start(REFEREE, "serve", *flags, *flags_of_the_example(tmp_path), env=WITH_KEYS)
        return process, read_addresses(process.stdout)

    # It makes no move until the restart is over.
    waiting_bot = ["sh", "-c", f"until [ -e {tmp_path}/go ]; do sleep 0.05; done; exec {STARTER}"]
    server, addresses = serve("127.0.0.1:0", "127.0.0.1:0")
    with nginx(tmp_path, certificate, *addresses, has_html_errors=has_html_errors) as proxy:
        url = f"https://{proxy.endpoint.address}"
        as_organizer = proxy.environment(KEYS["organizer"])
        connect = [REFEREE, "connect", "--name", "alice", "--concurrency", "3", "--", *waiting_bot]
        bots = [
            start(*connect, env=proxy.environment(KEYS["bot"])),
            start(*example("play_bot"), "reds", "--server", url, env=proxy.environment(KEYS["team"])),
        ]
        until(lambda: is_available(proxy, "alice") and is_available(proxy, "reds"), "the bots have not connected")

        def running_games(count):
            games = call(proxy.endpoint, "ListGames", {"state": "GAME_STATE_RUNNING"}, **ORGANIZER)[1].get("games", [])
            return len(games) == count and games

        player = start(REFEREE, "play", "alice", "reds", "--timeout", "10m", "--server", url, env=as_organizer)
        (game,) = until(lambda: running_games(1), "the game has not started")
        watcher = start(REFEREE, "watch", game["id"], env=as_organizer)
        assert watcher.stdout.readline()
        orchestrator = start(
            *example("orchestrator"), "alice", "reds", "--games", "1", "--server", url, env=as_organizer
        )
        until(lambda: running_games(3), "the round has not started")

        log = tmp_path / "connections.log"
        calls_before = len(log.read_text().split())
        server.send_signal(stop)
        server.wait()
        # Each client has a connection of its own. Its broken stream is logged, and then its retries.
        clients = [*bots, player, watcher, orchestrator]

        def have_all_retried():
            calls = collections.Counter(log.read_text().split()[calls_before:])
            return sum(count >= 3 for count in calls.values()) >= len(clients)

        until(have_all_retried, "a client has given up")
        serve(*addresses)
        (tmp_path / "go").touch()

        for client in [player, watcher, orchestrator]:
            assert client.wait(timeout=60) == 0
        games = call(proxy.endpoint, "ListGames", {}, **ORGANIZER)[1]["games"]
        assert [game["outcome"]["reason"] for game in games] == ["END_REASON_RULES"] * 3
        assert [bot.poll() for bot in bots] == [None, None]


def test_a_frozen_connect_is_away_until_it_thaws(proxy, start):
    alice = start(REFEREE, "connect", "--name", "alice", "--", "true", env=proxy.environment(KEYS["bot"]))
    until(lambda: is_available(proxy, "alice"), "the bot has not connected")
    alice.send_signal(signal.SIGSTOP)
    until(lambda: not is_available(proxy, "alice"), "the frozen bot is still available")
    alice.send_signal(signal.SIGCONT)
    until(lambda: is_available(proxy, "alice"), "the bot has not come back")


def test_a_bot_with_a_wrong_key_is_told_so(proxy):
    done = attempt(REFEREE, "connect", "--name", "alice", "--", "true", env=proxy.environment(WRONG_KEY))
    assert done.returncode == 1, done.stderr
    assert "API key" in done.stderr, done.stderr


def test_idle_streams_stay_open_and_a_bot_may_send_any_amount(proxy):
    overview = send(proxy.endpoint, "GET", "/page/overview?bot=minimax", **ORGANIZER)
    with proxy.channel() as channel, outbox(pb.PlayRequest(hello={"name": "alice"})) as (requests, send_request):
        referee = rpc.RefereeServiceStub(channel)
        updates = referee.Play(requests, metadata=metadata(KEYS["bot"]))
        assert next(updates).HasField("welcome")
        let_a_game_time_out(referee)
        rejections = (update for update in updates if update.HasField("rejection"))
        for ply in range(4):
            send_request(pb.PlayRequest(move={"game_id": "0" * 32, "ply": ply, "stderr": "x" * 500_000}))
            assert next(rejections).rejection.ply == ply
    game = call(proxy.endpoint, "CreateGame", BOTS, **ORGANIZER)[1]["game"]["id"]
    assert next_event(overview, game)


def test_one_connection_takes_many_calls_and_streams_for_a_long_time(proxy):
    with proxy.channel() as channel:
        referee = rpc.RefereeServiceStub(channel)
        let_a_game_time_out(referee)
        request = pb.WatchGamesRequest()
        key = metadata(KEYS["spectator"])
        feeds = [referee.WatchGames(request, metadata=key, timeout=30) for _ in range(150)]
        assert all(next(feed).HasField("heartbeat") for feed in feeds)
    log = proxy.folder / "connections.log"
    until(lambda: len(log.read_text().split()) == 152, "the calls have not all been logged")
    assert len(set(log.read_text().split())) == 1


def test_health_reflection_and_grpc_web_get_through_but_not_a_nodes_calls(proxy):
    assert send(proxy.endpoint, "GET", "/healthz").status == 200
    assert run(REFEREE, "health", env=proxy.environment(KEYS["spectator"]))
    assert "referee.v1.RefereeService" in run(
        "grpcurl", "-cacert", proxy.endpoint.certificate, proxy.endpoint.address, "list"
    )
    rules, trailers = frames(call_grpc_web(proxy.endpoint, "ListRules", frame(b""), **ORGANIZER))
    assert b"tictactoe" in rules
    assert b"grpc-status:0" in trailers
    assert send(proxy.endpoint, "POST", "/referee.peer.v1.PeerService/Answer", frame(b"")).status == 404


def test_a_wrong_key_is_logged_with_the_clients_address_whatever_it_claims(proxy):
    headers = {"x_forwarded_for": "127.0.0.77", **bearer(WRONG_KEY)}
    assert call(proxy.endpoint._replace(source="127.0.0.2"), "ListGames", {}, **headers)[0] == 401
    refusal = call_grpc_web(proxy.endpoint._replace(source="127.0.0.3"), "ListGames", frame(b""), **headers)
    assert refusal.headers["grpc-status"] == "16"
    # This client has the trusted proxy's own address.
    with proxy.channel() as channel, pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
        rpc.RefereeServiceStub(channel).ListGames(
            pb.ListGamesRequest(), metadata=[("x-forwarded-for", "127.0.0.77"), *metadata(WRONG_KEY)]
        )
    log = proxy.folder / "log"
    until(lambda: len(addresses_of_wrong_keys(log)) == 3, "a wrong key has not been logged")
    assert addresses_of_wrong_keys(log) == ["127.0.0.2", "127.0.0.3", "127.0.0.1"]
