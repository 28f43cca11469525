"""An endpoint bot: a gRPC server that the referee calls for each move."""

from __future__ import annotations

import hmac
import os
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc

from . import pb, rpc
from ._bot import Bot
from ._errors import Error
from ._failure import Failure
from ._move_threads import MoveThreads
from ._signals import on_stop_signal

# The referee repeats a call that is refused as UNAVAILABLE, so any further ones wait there.
MAX_CALLS = 256
# How long the calls in hand get to finish once the server is stopping, in seconds.
GRACE = 3600


def serve(
    bot: Bot, address: str = "127.0.0.1:6000", *, token: str | None = None, tls: grpc.ServerCredentials | None = None
) -> None:
    """Answer the referee's calls at `address`, each in a thread. Port 0 picks a free port, and the URL is printed.

    At SIGTERM or Ctrl-C it answers the calls in hand and returns. The referee repeats its next calls for as long as
    their clocks allow, so a restart need lose no game. A second signal raises KeyboardInterrupt.

    Args:
        token: Refuse callers that lack it. It is the `token` of the bot's table in the referee's config file.
            Default: $REFEREE_BOT_TOKEN.
        tls: From `grpc.ssl_server_credentials`.
    """
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise Error(f"{address!r} is not an address such as 127.0.0.1:6000")
    token = (os.environ.get("REFEREE_BOT_TOKEN", "") if token is None else token).strip()
    # By default a second copy would silently share the port, and take some of the calls.
    server = grpc.server(ThreadPoolExecutor(MAX_CALLS + 1), options=[("grpc.so_reuseport", 0)])
    rpc.add_PlayerServiceServicer_to_server(_Player(bot, token), server)
    try:
        bound = server.add_insecure_port(address) if tls is None else server.add_secure_port(address, tls)
    except RuntimeError:
        bad_tls = "" if tls is None else ", or the certificate or its key is bad"
        raise Error(f"cannot listen on {address}: it is in use, or is no address of this machine{bad_tls}") from None
    server.start()

    def drain() -> None:
        # Not in the signal handler itself, which may have interrupted the holder of one of gRPC's locks.
        threading.Thread(target=server.stop, args=(GRACE,), daemon=True).start()

    try:
        with on_stop_signal(drain, "taking no new calls, and answering any in hand"):
            print(f"listening on {'http' if tls is None else 'https'}://{host}:{bound}", flush=True)
            server.wait_for_termination()
    finally:
        server.stop(None)


class _Player(rpc.PlayerServiceServicer):
    def __init__(self, bot: Bot, token: str) -> None:
        self._threads = MoveThreads(bot, MAX_CALLS)
        self._authorization = f"Bearer {token}".encode() if token else None
        self._room = threading.Semaphore(MAX_CALLS)

    def ChooseMove(self, request: pb.ChooseMoveRequest, context: grpc.ServicerContext) -> pb.ChooseMoveResponse:  # noqa: N802
        metadata: Any = context.invocation_metadata()
        if not self._is_allowed(dict(metadata)):
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "the call lacks this bot's token")
        if not self._room.acquire(blocking=False):
            context.abort(grpc.StatusCode.UNAVAILABLE, f"the bot is busy with {MAX_CALLS} other moves")
        try:
            answer = self._choose(request.turn, context)
        finally:
            self._room.release()
        if isinstance(answer, Failure):
            context.abort(grpc.StatusCode.ABORTED, answer.summary)
        return pb.ChooseMoveResponse(move=answer)

    def _is_allowed(self, metadata: Mapping[str, str]) -> bool:
        given = metadata.get("authorization", "").encode()
        return self._authorization is None or hmac.compare_digest(given, self._authorization)

    def _choose(self, turn: pb.Turn, context: grpc.ServicerContext) -> str | Failure:
        """Wait for the move, but not beyond the end of the call."""
        answer = self._threads.start(turn)
        is_over = threading.Event()
        answer.add_done_callback(lambda _: is_over.set())
        if context.add_callback(is_over.set):
            is_over.wait()
        if not answer.done():
            context.abort(grpc.StatusCode.CANCELLED, "the call ended before the move was chosen")
        return answer.result()
