"""Creates, plays, watches and lists a server's games."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, TypeVar

from google.protobuf.duration_pb2 import Duration

from . import pb, rpc
from ._connection import Connection
from ._errors import Error, UnavailableError
from ._proto_turn import turn_of
from ._retry import Retry
from ._turn import Evaluation, Turn

T = TypeVar("T")


class NewGame(NamedTuple):
    id: str
    tokens: list[str]
    """Each player's secret, in the order in which they were given. It is "" for a bot."""
    organizer_token: str
    """The secret that aborts the game."""
    game: pb.Game

    def __repr__(self) -> str:
        """Leaves out the secrets, which a log or a shared notebook would keep."""
        return f"NewGame(id={self.id!r}, ...)"


class FinishedGame(NamedTuple):
    cursor: str
    """Save it together with the game, and pass it as `after` to go on from here."""
    game: pb.Game


class Client:
    """A server's API. Threads may share one.

    While the server is away or busy, a call is repeated and a stream resumed for `retry_for` seconds. After that, or
    at once if waiting cannot help, it raises `UnavailableError` or `RefusedError`.

    `service`, `tournaments`, `ladders` and `keys` have every RPC, as in `client.ladders.GetLadder(request)`. Their
    calls get the key, a request id, retries and the same exceptions, but their streams are not resumed. A call's
    `timeout` covers all its attempts.

    Args:
        server: A URL, or several nodes' with commas between. Default: $REFEREE_SERVER, or http://127.0.0.1:50051.
        api_key: Default: $REFEREE_API_KEY.
        ca_cert: A PEM file of the certificates to trust for https://. Default: $REFEREE_CA_CERT, or gRPC's own.
    """

    def __init__(
        self,
        server: str | None = None,
        *,
        api_key: str | None = None,
        ca_cert: str | os.PathLike[str] | None = None,
        retry_for: float = 60,
    ) -> None:
        self._retry_for = retry_for
        self._connection = Connection(server, api_key, ca_cert, retry_for)
        channel = self._connection.as_channel()
        self.service = rpc.RefereeServiceStub(channel)
        self.tournaments = rpc.TournamentServiceStub(channel)
        self.ladders = rpc.LadderServiceStub(channel)
        self.keys = rpc.KeyServiceStub(channel)

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Calls and streams in other threads then raise `Error`."""
        self._connection.close()

    def create_game(
        self,
        *players: str | pb.Player | None,
        rules: str = "",
        timeout: float | None = None,
        clock: float | None = None,
        increment: float | None = None,
        join_timeout: float | None = None,
        start_position: str | None = None,
        opening: Sequence[str] = (),
        seed: int | None = None,
        random_assignment: bool = False,
        labels: Mapping[str, str] | None = None,
        request_id: str = "",
    ) -> NewGame:
        """Start a game. Each player is the name of one of the server's bots, or None for one that moves by its token.

        Times are in seconds, and the other arguments are as for `play`. Retries never make a second game. To extend
        that across restarts of your own program, give a `request_id` that nobody can guess.
        """
        seats = [_seat(player) for player in players]
        request = pb.CreateGameRequest(
            request_id=request_id,
            rules=rules,
            player1=seats[0] if seats else None,
            player2=seats[1] if len(seats) > 1 else None,
            more_players=seats[2:],
            time_control=pb.TimeControl(
                move_timeout=_duration(timeout), initial=_duration(clock), increment=_duration(increment)
            ),
            join_timeout=_duration(join_timeout),
            start_position=start_position or "",
            opening=[opening] if isinstance(opening, str) else opening,
            seed=seed,
            random_assignment=random_assignment,
            labels=labels,
        )
        created = self.service.CreateGame(request)
        tokens = [created.player1_token, created.player2_token, *created.more_tokens]
        if not created.game.HasField("player2"):
            del tokens[1]
        return NewGame(created.game.id, tokens, created.organizer_token, created.game)

    def game(self, game_id: str, *, token: str = "") -> pb.Game:
        """Return a game as it stands. A seat's `token` gives that seat's view."""
        return self.service.GetGame(pb.GetGameRequest(game_id=game_id, seat_token=token)).game

    def wait(self, game_id: str, *, token: str = "") -> pb.Game:
        """Return a game once it has finished."""
        game = self.game(game_id, token=token)
        if game.state == pb.GAME_STATE_FINISHED:
            return game
        for _ in self.watch(game_id, after=game.last_sequence, token=token):
            pass
        return self.game(game_id, token=token)

    def watch(self, game_id: str, *, after: int = 0, token: str = "") -> Iterator[pb.GameEvent]:
        """Yield each event with a later `sequence` than `after`, once and in order, until the game ends."""
        return (update.event for update in self._follow(game_id, after, token) if update.HasField("event"))

    def turns(self, game_id: str, token: str) -> Iterator[Turn]:
        """Join a game, and yield the seat's turns until it ends. Answer each with `submit_move`."""
        return (turn_of(update.turn) for update in self._follow(game_id, 0, token) if update.HasField("turn"))

    def submit_move(
        self, turn: Turn, token: str, move: str, *, evaluation: Evaluation | None = None
    ) -> pb.SubmitMoveResponse:
        """Play a move. Its `evaluation` is kept with the game, and shown once that has ended."""
        request = pb.SubmitMoveRequest(
            game_id=turn.game_id,
            seat_token=token,
            move=move,
            ply=turn.ply,
            evaluation=None if evaluation is None else _evaluation(evaluation),
        )
        return self.service.SubmitMove(request)

    def games(
        self,
        *,
        state: Literal["waiting", "running", "finished"] | None = None,
        bot: str = "",
        rules: str = "",
        ladder: str = "",
        labels: Mapping[str, str] | None = None,
        with_moves: bool = False,
    ) -> Iterator[pb.Game]:
        """Yield the games that match all that is given, newest first. Pages are fetched as they are needed."""
        request = pb.ListGamesRequest(
            filter=pb.GameFilter(bot=bot, rules=rules, ladder=ladder, labels=labels),
            state=pb.GameState.Value(f"GAME_STATE_{(state or 'unspecified').upper()}"),
            with_moves=with_moves,
        )
        while True:
            page = self.service.ListGames(request)
            yield from page.games
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def results(
        self,
        *,
        after: str | None = None,
        bot: str = "",
        rules: str = "",
        ladder: str = "",
        labels: Mapping[str, str] | None = None,
        follow: bool = True,
        allow_gaps: bool = False,
        on_idle: Callable[[str], object] | None = None,
    ) -> Iterator[FinishedGame]:
        """Yield each matching game that has finished, once, and then each as it finishes.

        Args:
            after: The cursor of the last result that you have dealt with. The default is the oldest that is kept.
            follow: If true, the loop never ends, and outlasts any outage. If false, it ends once it has caught up.
            allow_gaps: Go on after CURSOR_EXPIRED, without the results that the server has deleted so far.
            on_idle: Called with a cursor whenever there is no result to send. If few games match, save that one too,
                so that your cursor does not expire with the games that the server deletes.
        """
        game_filter = pb.GameFilter(bot=bot, rules=rules, ladder=ladder, labels=labels)
        request = pb.WatchResultsRequest(filter=game_filter, after_cursor=after or "", allow_gaps=allow_gaps)

        def open_stream() -> Iterator[pb.WatchResultsResponse]:
            yield from self.service.WatchResults(request)
            raise UnavailableError("the server ended the stream")

        for update in _resuming(open_stream, math.inf if follow else self._retry_for):
            request.after_cursor = update.cursor
            if update.HasField("game"):
                yield FinishedGame(update.cursor, update.game)
                continue
            if on_idle:
                on_idle(update.cursor)
            if update.HasField("heartbeat"):
                request.allow_gaps = False
                if not follow:
                    return

    def _follow(self, game_id: str, after: int, token: str) -> Iterator[pb.WatchGameResponse]:
        request = pb.WatchGameRequest(game_id=game_id, after_sequence=after, seat_token=token)
        for update in _resuming(lambda: self.service.WatchGame(request), self._retry_for):
            if update.HasField("event"):
                request.after_sequence = update.event.sequence
            yield update


def _resuming(open_stream: Callable[[], Iterable[T]], patience: float) -> Iterator[T]:
    """Yield a stream's messages, and open it again whenever it breaks."""
    retry = Retry(patience)
    while True:
        try:
            for message in open_stream():
                retry.reset()
                yield message
            return
        except Error as error:
            retry.wait_or_raise(error)


def _seat(player: object) -> pb.Player:
    if isinstance(player, pb.Player):
        return player
    if player is None or isinstance(player, str):
        return pb.Player(bot=player or "")
    raise TypeError(f"a player is a bot's name or None, not {player!r:.100}; `referee.connect` gives a function a name")


def _evaluation(evaluation: Evaluation) -> pb.Evaluation:
    if evaluation.centipawns is not None and evaluation.mate is not None:
        raise ValueError("an evaluation has centipawns or a mate, not both")
    message = pb.Evaluation(depth=evaluation.depth)
    if evaluation.centipawns is not None:
        message.centipawns = evaluation.centipawns
    if evaluation.mate is not None:
        message.mate = evaluation.mate
    return message


def _duration(seconds: float | None) -> Duration | None:
    if seconds is None:
        return None
    duration = Duration()
    duration.FromNanoseconds(round(seconds * 1e9))
    return duration
