"""A connected bot: it plays all its games on one `Play` stream, and opens another if that breaks."""

from __future__ import annotations

import contextlib
import logging
import math
import os
import uuid
from collections.abc import Sequence
from concurrent.futures import Future
from queue import SimpleQueue

from . import pb, rpc
from ._bot import Bot
from ._bot_secret import users_secret
from ._connection import Connection
from ._errors import Error, RefusedError, UnavailableError
from ._failure import Failure
from ._move_threads import MoveThreads
from ._retry import Retry
from ._signals import on_stop_signal

log = logging.getLogger("referee")

MAX_CONCURRENCY = 10_000
# How long a bot that is stopping waits for a server that has gone, in seconds.
DRAINING_PATIENCE = 60
# The same if it knows of no game. It may be in one without having had a turn, or the server may be stopping too.
IDLE_PATIENCE = 3


def connect(
    bot: Bot,
    name: str,
    *,
    server: str | None = None,
    api_key: str | None = None,
    ca_cert: str | os.PathLike[str] | None = None,
    secret: str | None = None,
    concurrency: int = 4,
    rules: Sequence[str] = (),
    ladders: Sequence[str] = (),
    accept_challenges: bool = False,
    bot_version: str | None = None,
) -> None:
    """Play a server's games as `name`, and reconnect for ever. Raise `RefusedError` if the server will not have it.

    At SIGTERM or Ctrl-C it finishes its games and returns. A second signal raises KeyboardInterrupt.

    Args:
        server, api_key, ca_cert: As for `Client`.
        secret: Keeps the name on a server without API keys. Default: $REFEREE_BOT_SECRET, or one kept for this user.
        concurrency: Seats at one time. `bot` is called from as many threads.
        rules: Specs, or patterns such as "gomoku:*". The default is every game.
        ladders: The ladders to join.
        accept_challenges: Let teams create unrated games against it.
        bot_version: A label that its games record. Default: $REFEREE_BOT_VERSION.
    """
    if not 1 <= concurrency <= MAX_CONCURRENCY:
        raise Error(f"the concurrency must be from 1 to {MAX_CONCURRENCY}, not {concurrency}")
    with contextlib.closing(Connection(server, api_key, ca_cert, patience=0)) as connection:
        hello = pb.Hello(
            name=name,
            secret=secret or os.environ.get("REFEREE_BOT_SECRET") or _default_secret(connection),
            rules=[rules] if isinstance(rules, str) else rules,
            all_kinds=not rules,
            capacity=concurrency,
            takes_opening=True,
            answers_heartbeats=True,
            # Lets a new stream replace one that the server does not yet know to be broken.
            instance_id=str(uuid.uuid4()),
            ladders=[ladders] if isinstance(ladders, str) else ladders,
            accepts_challenges=accept_challenges,
            bot_version=bot_version or os.environ.get("REFEREE_BOT_VERSION", ""),
        )
        session = _Session(bot, rpc.RefereeServiceStub(connection.as_channel()), hello)
        notice = "taking no new games, and finishing any in hand"
        with contextlib.suppress(_NothingToFinish), on_stop_signal(session.drain, notice):
            session.stay_connected()


def _default_secret(connection: Connection) -> str:
    try:
        return users_secret(connection.urls[0])
    except (OSError, RuntimeError) as error:
        if connection.has_key:
            return ""
        raise Error(f"cannot keep a secret for the bot's name ({error}); set REFEREE_BOT_SECRET") from None


class _NothingToFinish(BaseException):
    """Raised by the signal handler, to end a wait for the server."""


class _Session:
    """Reads the streams on the caller's thread. The threads that choose moves touch only an outbox."""

    def __init__(self, bot: Bot, service: rpc.RefereeServiceStub, hello: pb.Hello) -> None:
        self._service = service
        self._hello = hello
        self._threads = MoveThreads(bot, hello.capacity)
        self._retry = Retry(math.inf)
        # It holds one answer for each message read, and the server stops sending to a bot that does not answer.
        self._outbox: SimpleQueue[pb.PlayRequest | None] = SimpleQueue()
        # Each seat's latest ply and answer. If a stream loses the answer, the next one sends it without a second call.
        self._answers: dict[tuple[str, int], tuple[int, Future[str | Failure]]] = {}
        self._is_connected = False
        self._is_draining = False

    def drain(self) -> None:
        if not self._is_connected and not self._answers:
            raise _NothingToFinish
        self._is_draining = True
        self._retry = Retry(DRAINING_PATIENCE)
        self._outbox.put(pb.PlayRequest(drain=pb.Drain()))

    def stay_connected(self) -> None:
        while True:
            try:
                self._play_until_drained()
                return
            except Error as error:
                # The hello of an earlier, broken stream may come late, and replace this one.
                is_replaced = isinstance(error, RefusedError) and error.reason == "STREAM_REPLACED"
                if self._is_draining:
                    self._retry.patience = DRAINING_PATIENCE if self._answers else IDLE_PATIENCE
                try:
                    self._retry.wait_or_raise(UnavailableError(str(error)) if is_replaced else error)
                except Error:
                    if self._is_draining and not self._answers:
                        return
                    raise

    def _play_until_drained(self) -> None:
        outbox: SimpleQueue[pb.PlayRequest | None] = SimpleQueue()
        outbox.put(pb.PlayRequest(hello=self._hello))
        self._outbox = outbox
        if self._is_draining:
            outbox.put(pb.PlayRequest(drain=pb.Drain()))
        try:
            for update in self._service.Play(iter(outbox.get, None)):
                if update.HasField("drained"):
                    return
                self._handle(update)
        finally:
            self._is_connected = False
            outbox.put(None)
        raise UnavailableError("the server ended the stream")

    def _handle(self, update: pb.PlayResponse) -> None:
        kind = update.WhichOneof("update")
        if kind == "turn":
            self._answer(update.turn)
        elif kind == "heartbeat":
            self._outbox.put(pb.PlayRequest(heartbeat=pb.Heartbeat()))
        elif kind == "welcome":
            self._is_connected = True
            self._retry.reset()
            log.info("connected as %s", self._hello.name)
        elif kind == "game_over":
            seat = update.game_over.seat
            self._answers.pop((seat.game_id, seat.side), None)
            log.info("%s", update.game_over.outcome.message)
        elif kind == "rejection":
            rejection = update.rejection
            log.warning("game %s: %s: %s", rejection.game_id, rejection.reason, rejection.message)

    def _answer(self, turn: pb.Turn) -> None:
        seat = (turn.game_id, turn.side)
        ply, answer = self._answers.pop(seat, (None, None))
        if answer is None or ply != turn.ply:
            answer = self._threads.start(turn)
        self._answers[seat] = (turn.ply, answer)
        # A game that ends between two streams gets no `game_over`, so the seat that has been idle longest makes room.
        if len(self._answers) > 2 * self._hello.capacity:
            del self._answers[next(iter(self._answers))]
        outbox = self._outbox
        answer.add_done_callback(lambda done: outbox.put(_reply(turn, done.result())))


def _reply(turn: pb.Turn, answer: str | Failure) -> pb.PlayRequest:
    if isinstance(answer, str):
        return pb.PlayRequest(move=pb.BotMove(game_id=turn.game_id, ply=turn.ply, move=answer))
    seat = pb.SeatId(game_id=turn.game_id, side=turn.side)
    return pb.PlayRequest(failure=pb.BotFailure(seat=seat, message=answer.summary, stderr=answer.traceback))
