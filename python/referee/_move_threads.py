"""Calls a networked bot's function in a thread for each turn, so that a slow move holds up no other game."""

from __future__ import annotations

import logging
import threading
from concurrent.futures import Future

from . import pb
from ._bot import Bot, choose_move
from ._failure import Failure
from ._proto_turn import turn_of

log = logging.getLogger("referee")

# A call cannot be stopped, so it may outlive its game. There is room for this many such calls.
SPARE_THREADS = 256


class MoveThreads:
    def __init__(self, bot: Bot, concurrency: int) -> None:
        self._bot = bot
        self._limit = concurrency + SPARE_THREADS
        self._lock = threading.Lock()
        self._running: dict[tuple[str, int], Future[str | Failure]] = {}

    def start(self, turn: pb.Turn) -> Future[str | Failure]:
        """Start choosing a move, unless that is under way because the turn has come before."""
        key = (turn.game_id, turn.ply)
        with self._lock:
            if key in self._running:
                return self._running[key]
            answer: Future[str | Failure] = Future()
            try:
                if len(self._running) >= self._limit:
                    raise RuntimeError(f"{self._limit} calls of the bot's function have yet to return")
                # A daemon, so that a function that never returns does not keep the program from ending.
                threading.Thread(target=self._choose, args=(turn, answer), daemon=True).start()
            except RuntimeError as error:
                answer.set_result(Failure.of(error))
            else:
                self._running[key] = answer
            return answer

    def _choose(self, turn: pb.Turn, answer: Future[str | Failure]) -> None:
        result: str | Failure
        try:
            result = choose_move(self._bot, turn_of(turn))
        except BaseException as error:
            log.exception("the bot failed in game %s", turn.game_id)
            result = Failure.of(error)
        with self._lock:
            del self._running[turn.game_id, turn.ply]
        answer.set_result(result)
