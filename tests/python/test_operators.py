"""What operators and third-party clients rely on: compression, TLS, credentials, metrics, the log, and slow bots."""

import gzip
import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest

from referee import pb, rpc
from support import REFEREE, environment, play, run, running, until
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
    events,
    frame,
    frames,
    make_certificate,
    metadata,
    outbox,
    read_addresses,
    send,
    serving_both_ports,
)

NO_SHUTDOWN_GRACE = ["--shutdown-grace", "0"]
MESSAGE_BYTES = 100_000
SERVING = b"\x08\x01"
ORGANIZER = bearer(KEYS["organizer"])


@pytest.fixture(scope="module")
def server():
    with serving_both_ports(*NO_SHUTDOWN_GRACE, "--max-message-bytes", str(MESSAGE_BYTES)) as addresses:
        yield addresses


@pytest.fixture(scope="module")
def server_with_keys():
    with serving_both_ports(*NO_SHUTDOWN_GRACE, env=WITH_KEYS) as addresses:
        yield addresses


@pytest.fixture(scope="module")
def server_with_tls(tmp_path_factory):
    certificate, key = make_certificate(tmp_path_factory.mktemp("tls"))
    with serving_both_ports(*NO_SHUTDOWN_GRACE, "--tls-cert", certificate, "--tls-key", key) as addresses:
        yield [Endpoint(address, certificate) for address in addresses]


@pytest.fixture(params=[grpc.Compression.Gzip, grpc.Compression.Deflate], ids=["gzip", "deflate"])
def compressing(server, request):
    with grpc.insecure_channel(server[0], compression=request.param) as channel:
        yield channel


def padding(size):
    """A field of this size that no message has. grpcio sends a message as it is unless compression shrinks it."""
    length = size - 6
    return bytes([0xFA, 0x7F, *(length >> shift & 127 | 128 for shift in [0, 7, 14]), length >> 21]) + bytes(length)


def padded(message, size=1000):
    return type(message).FromString(message.SerializeToString() + padding(size))


def metrics_of(web):
    lines = send(web, "GET", "/metrics", **ORGANIZER).read().decode().splitlines()
    return dict(line.removeprefix("referee_").split(" ") for line in lines if not line.startswith("#"))


def test_a_compressed_call_and_watch_are_understood(compressing):
    referee = rpc.RefereeServiceStub(compressing)
    labels = {"note": "again and " * 40}
    game = referee.CreateGame(pb.CreateGameRequest(**BOTS, labels=labels)).game
    assert game.labels == labels
    *_, last = referee.WatchGame(padded(pb.WatchGameRequest(game_id=game.id)))
    assert last.event.game_finished.outcome.draw


def test_a_bot_plays_with_some_of_its_messages_compressed(compressing, request):
    referee = rpc.RefereeServiceStub(compressing)
    name = request.node.callspec.id
    with outbox(padded(pb.PlayRequest(hello={"name": name, "secret": "a secret"}))) as (requests, send_request):
        updates = referee.Play(requests)
        assert next(updates).HasField("welcome")
        players = {"player1": {"bot": name}, "player2": {"bot": "random"}}
        referee.CreateGame(pb.CreateGameRequest(**players, time_control={"move_timeout": {"seconds": 60}}))
        while not (update := next(updates)).HasField("game_over"):
            if update.HasField("turn"):
                turn = update.turn
                move = pb.PlayRequest(move={"game_id": turn.game_id, "ply": turn.ply, "move": turn.legal_moves[0]})
                send_request(padded(move) if turn.ply % 4 else move)
    assert update.game_over.outcome.reason == pb.END_REASON_RULES


def test_health_and_reflection_take_compression(compressing):
    assert compressing.unary_unary("/grpc.health.v1.Health/Check")(padding(1000)) == SERVING
    assert next(compressing.unary_stream("/grpc.health.v1.Health/Watch")(padding(1000))) == SERVING
    list_services = b"\x3a\x00" + padding(1000)
    for version in ["v1", "v1alpha"]:
        reflect = compressing.stream_stream(f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo")
        assert b"referee.v1.RefereeService" in next(reflect(iter([list_services])))


@pytest.mark.parametrize("size", [MESSAGE_BYTES + 1, 200 * MESSAGE_BYTES])
@pytest.mark.parametrize(
    "path",
    ["/referee.v1.RefereeService/ListRules", "/referee.v1.RefereeService/Play", "/grpc.health.v1.Health/Check"],
)
def test_a_message_that_inflates_past_the_limit_is_refused(compressing, path, size):
    with pytest.raises(grpc.RpcError) as refusal:
        next(compressing.stream_stream(path)(iter([padding(size)])))
    assert refusal.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert f"limit of {MESSAGE_BYTES} bytes" in refusal.value.details()
    assert b"tictactoe" in compressing.unary_unary("/referee.v1.RefereeService/ListRules")(padding(MESSAGE_BYTES))


def test_a_small_bomb_or_a_broken_or_unknown_compression_is_refused(server):
    bomb = gzip.compress(padding(200 * MESSAGE_BYTES))
    valid = gzip.compress(padding(1000))
    assert len(bomb) < MESSAGE_BYTES
    for encoding, message, code in [("gzip", bomb, "8"), ("gzip", valid[:-9], "13"), ("zstd", valid, "12")]:
        response = call_grpc_web(server[0], "ListRules", frame(message, is_compressed=True), grpc_encoding=encoding)
        assert response.headers["grpc-status"] == code
    assert response.headers["grpc-accept-encoding"] == "identity,gzip,deflate"


def test_grpc_web_works_over_http_1_under_tls(server_with_tls):
    request = pb.CreateGameRequest(**BOTS).SerializeToString()
    created, _ = frames(call_grpc_web(server_with_tls[0], "CreateGame", frame(request)))
    request = pb.WatchGameRequest(game_id=pb.CreateGameResponse.FromString(created).game.id).SerializeToString()
    *replies, trailers = frames(call_grpc_web(server_with_tls[0], "WatchGame", frame(request)))
    assert pb.WatchGameResponse.FromString(replies[-1]).event.game_finished.outcome.draw
    assert b"grpc-status:0" in trailers


def test_the_dashboards_port_takes_tls_and_plain_http(server_with_tls):
    secure = server_with_tls[1]
    for endpoint, scheme in [(secure, "https"), (secure.address, "http")]:
        assert b"<script" in send(endpoint, "GET", "/").read()
        game = call(endpoint, "CreateGame", BOTS, origin=f"{scheme}://{secure.address}")[1]["game"]["id"]
        assert events(send(endpoint, "GET", f"/api/games/{game}/events"))[-1]["event"] == "end"


def test_a_browser_shows_a_game_under_tls(server_with_tls, friend):
    web = server_with_tls[1]
    call(web, "CreateGame", {"player1": {"bot": "minimax", "name": "Sealed"}, "player2": {"bot": "minimax"}})
    friend.devtools("Security.setIgnoreCertificateErrors", ignore=True)
    friend.open(f"https://{web.address}/")
    assert until(lambda: "Sealed" in friend.texts("body")[0], "the game is not shown")


def test_an_event_source_stops_once_a_game_or_tournament_is_over(server, page):
    web = server[1]
    agents = [{"name": name, "bot": "random"} for name in "ab"]
    game = call(web, "CreateGame", BOTS)[1]["game"]["id"]
    tournament = call(web, "CreateTournament", {"agents": agents, "format": "TOURNAMENT_FORMAT_ROUND_ROBIN"})[1]
    paths = [f"/api/games/{game}/events", f"/api/tournaments/{tournament['tournament']['id']}/events"]
    assert [events(send(web, "GET", path))[-1]["event"] for path in paths] == ["end", "end"]
    page.open(f"http://{web}/")
    page.run(
        """window.readers = arguments[0].map((path) => {
            const source = new EventSource(path);
            const received = [];
            for (const kind of ["open", "message", "end"]) source.addEventListener(kind, () => received.push(kind));
            return { source, received };
        })""",
        paths,
    )
    are_closed = "return readers.every(({ source }) => source.readyState === EventSource.CLOSED)"
    page.until(lambda: page.run(are_closed), "an EventSource keeps coming back")
    assert page.run("return readers.map(({ received }) => received)") == [
        ["open", *["message"] * 20, "end"],
        ["open", "message", "end"],
    ]


def test_an_endpoint_gets_its_own_token_which_is_shown_nowhere(tmp_path):
    token = "what-only-carol-may-hear"
    received = {}

    class Player(rpc.PlayerServiceServicer):
        def ChooseMove(self, request, context):  # noqa: N802
            turn = request.turn
            received.setdefault(turn.side, set()).add(dict(context.invocation_metadata()).get("authorization"))
            if turn.ply == 4:
                context.abort(grpc.StatusCode.UNAUTHENTICATED, "not any more")
            return pb.ChooseMoveResponse(move=turn.legal_moves[0])

    endpoint = grpc.server(ThreadPoolExecutor())
    config = tmp_path / "referee.toml"
    log = tmp_path / "log"
    rpc.add_PlayerServiceServicer_to_server(Player(), endpoint)
    address = f'address = "http://127.0.0.1:{endpoint.add_insecure_port("127.0.0.1:0")}"'
    config.write_text(f'[bots.carol]\n{address}\ntoken = "{token}"\n[bots.dave]\n{address}\n')
    endpoint.start()
    try:
        with serving_both_ports(*NO_SHUTDOWN_GRACE, "--config", config, "--log-level", "trace", log=log) as (
            server,
            web,
        ):
            game = play("carol", "dave", "--server", server)
            bots = call(web, "ListBots", {})[1]
    finally:
        endpoint.stop(None)
    assert received == {game.player1.side: {f"Bearer {token}"}, game.player2.side: {None}}
    assert game.outcome.reason == pb.END_REASON_PLAYER_FAILED
    assert game.id in log.read_text()
    assert token not in log.read_text() + str(game) + json.dumps(bots)


def test_healthz_needs_no_key_or_name_and_fails_during_a_shutdown():
    command = [REFEREE, "serve", "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0", "--shutdown-grace", "60s"]
    with subprocess.Popen(command, env=environment(WITH_KEYS), stdout=subprocess.PIPE, text=True) as process:
        try:
            _, web = read_addresses(process.stdout)
            response = send(web, "GET", "/healthz", host="balancer.example")
            assert response.status == 200
            assert response.read() == b"serving\n"
            call(web, "CreateGame", {"timeControl": {"unlimited": True}}, **ORGANIZER)
            process.terminate()
            until(lambda: send(web, "GET", "/healthz").status == 503, "it is still serving")
        finally:
            process.kill()


def test_metrics_count_refusals_on_both_ports_by_reason():
    with serving_both_ports(*NO_SHUTDOWN_GRACE, env=WITH_KEYS) as (server, web):
        for key in [WRONG_KEY, None, KEYS["spectator"]]:
            call(web, "CreateGame", {}, **bearer(key))
            call_grpc_web(server, "CreateGame", frame(b""), **bearer(key))
        send(web, "GET", f"/api/games/{'0' * 32}/events", **ORGANIZER)
        send(web, "GET", "/", host="evil.example")
        refusals = {name: count for name, count in metrics_of(web).items() if name.startswith("refusals")}
    expected = {"BAD_API_KEY": "4", "ROLE_NOT_ALLOWED": "2", "GAME_NOT_FOUND": "1", "FOREIGN_ORIGIN": "1"}
    assert refusals == {f'refusals_total{{reason="{reason}"}}': count for reason, count in expected.items()}


def test_metrics_count_a_foreign_origin_on_the_grpc_port():
    with serving_both_ports(*NO_SHUTDOWN_GRACE, env=WITH_KEYS) as (server, web):
        refusal = call_grpc_web(server, "ListRules", frame(b""), origin="https://evil.example")
        assert refusal.headers["grpc-status"] == "7"
        assert metrics_of(web).get('refusals_total{reason="FOREIGN_ORIGIN"}') == "1"


def test_metrics_follow_connections_bots_and_tournaments_and_give_the_version():
    with serving_both_ports(*NO_SHUTDOWN_GRACE, env=WITH_KEYS) as (server, web):

        def expect(**gauges):
            wanted = {name: str(value) for name, value in gauges.items()}
            until(lambda: wanted.items() <= metrics_of(web).items(), f"the metrics never had {wanted}")

        # Reading the metrics takes a connection.
        expect(connections=1, bots_present=0, tournaments=0)
        with (
            socket.create_connection(web.split(":")),
            grpc.insecure_channel(server) as channel,
            outbox(pb.PlayRequest(hello={"name": "alice"})) as (requests, _),
        ):
            updates = rpc.RefereeServiceStub(channel).Play(requests, metadata=metadata(KEYS["bot"]))
            assert next(updates).HasField("welcome")
            agents = [{"name": bot, "bot": bot} for bot in ["alice", "random"]]
            plan = {"agents": agents, "format": "TOURNAMENT_FORMAT_ROUND_ROBIN", "timeControl": {"moveTimeout": "600s"}}
            tournament = call(web, "CreateTournament", plan, **ORGANIZER)[1]["tournament"]["id"]
            expect(connections=3, bots_present=1, tournaments=1)
            call(web, "CancelTournament", {"tournamentId": tournament}, **ORGANIZER)
        expect(connections=1, bots_present=0, tournaments=0)
        version = run(REFEREE, "--version").split()[1]
        assert metrics_of(web)[f'build_info{{version="{version}"}}'] == "1"


def test_wrong_keys_are_logged_once_for_each_address_and_never_quoted(tmp_path):
    with serving_both_ports(*NO_SHUTDOWN_GRACE, env=WITH_KEYS, log=tmp_path / "log") as (server, web):
        for _ in range(10):
            call(Endpoint(web, source="127.0.0.2"), "ListGames", {}, **bearer(WRONG_KEY))
        call_grpc_web(Endpoint(server, source="127.0.0.3"), "ListGames", frame(b""), **bearer(WRONG_KEY))
    assert addresses_of_wrong_keys(tmp_path / "log") == ["127.0.0.2", "127.0.0.3"]
    assert WRONG_KEY not in (tmp_path / "log").read_text()


@pytest.mark.parametrize(
    ("flags", "source", "logged"),
    [
        ([], "127.0.0.1", "127.0.0.1"),
        (["--trusted-proxy", "127.0.0.2"], "127.0.0.3", "127.0.0.3"),
        (["--trusted-proxy", "127.0.0.2"], "127.0.0.2", "127.0.1.1"),
        (["--trusted-proxy", "127.0.0.2", "--trusted-proxy", "127.0.1.0/24"], "127.0.0.2", "127.0.2.1"),
    ],
)
def test_only_a_trusted_proxy_is_believed_about_an_address(tmp_path, flags, source, logged):
    with serving_both_ports(*NO_SHUTDOWN_GRACE, *flags, env=WITH_KEYS, log=tmp_path / "log") as (_, web):
        call(Endpoint(web, source=source), "ListGames", {}, x_forwarded_for="127.0.2.1, 127.0.1.1", **bearer(WRONG_KEY))
    assert addresses_of_wrong_keys(tmp_path / "log") == [logged]


EARLY_REFUSALS = [
    ("CreateGame", None, 401),
    ("CreateGame", WRONG_KEY, 401),
    ("CreateGame", KEYS["spectator"], 403),
    ("SubmitMove", WRONG_KEY, 401),
]


def first_status(web, method, headers):
    """The status of the answer to a request whose body never comes. The server would wait 20 s for that."""
    headers = {"host": web, "content-length": 500_000, **headers}
    lines = [f"POST /api/{method} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    with socket.create_connection(web.split(":"), timeout=10) as connection, connection.makefile() as answer:
        connection.sendall("\r\n".join(lines).encode())
        return int(answer.readline().split()[1])


@pytest.mark.parametrize(("method", "key", "status"), EARLY_REFUSALS)
def test_a_key_is_refused_before_the_body_comes(server_with_keys, method, key, status):
    assert first_status(server_with_keys[1], method, bearer(key)) == status


def test_only_a_good_key_is_invited_to_send_its_body(server_with_keys):
    keys = [KEYS["organizer"], WRONG_KEY, None]
    statuses = [first_status(server_with_keys[1], "CreateGame", {"expect": "100-continue", **bearer(k)}) for k in keys]
    assert statuses == [100, 401, 401]


@pytest.mark.parametrize(("method", "key", "status"), [*EARLY_REFUSALS, ("Play", None, 401), ("WatchGames", None, 401)])
def test_a_key_is_refused_before_the_message_comes(server_with_keys, method, key, status):
    with grpc.insecure_channel(server_with_keys[0]) as channel, outbox() as (nothing, _):
        start = channel.stream_stream(f"/referee.v1.RefereeService/{method}")
        code = start(nothing, metadata=metadata(key), timeout=10).code()
    assert code == {401: grpc.StatusCode.UNAUTHENTICATED, 403: grpc.StatusCode.PERMISSION_DENIED}[status]


def test_a_node_bot_that_answers_no_pings_is_kept_only_while_it_has_time(server):
    bot = ["node", Path(__file__).with_name("slow_bot.js"), f"http://{server[0]}"]
    with grpc.insecure_channel(server[0]) as channel, running(*bot, "sleeper") as sleeper:
        assert sleeper.readline() == "welcome\n"
        with running(*bot, "thinker") as thinker:
            assert thinker.readline() == "welcome\n"
            referee = rpc.RefereeServiceStub(channel)
            request = pb.CreateGameRequest(player1={"bot": "thinker"}, time_control={"move_timeout": {"seconds": 60}})
            updates = referee.WatchGame(pb.WatchGameRequest(game_id=referee.CreateGame(request).game.id))
            event = next(it.event for it in updates if it.event.WhichOneof("kind") in ["move_played", "game_finished"])
            streams = {bot.name: bot.streams for bot in referee.ListBots(pb.ListBotsRequest()).bots}
    assert event.move_played.move.notation == "b2", event
    assert event.move_played.move.think_time.seconds >= 35
    assert streams["thinker"] == 1
    assert streams["sleeper"] == 0
