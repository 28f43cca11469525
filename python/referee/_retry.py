"""Decides whether a call is made again, and when."""

from __future__ import annotations

import logging
import math
import random
import time

from ._errors import Error, RefusedError, UnavailableError

log = logging.getLogger("referee")

# Clocks run while a player is away, so the waits stay short.
SHORTEST_WAIT = 0.02
LONGEST_WAIT = 1.0


class Retry:
    """Waits between attempts, for up to `patience` seconds from the first of a run of failures.

    It never waits past `deadline`, which is a time of `time.monotonic`.
    """

    def __init__(self, patience: float, deadline: float = math.inf) -> None:
        self.patience = patience
        self._deadline = deadline
        self.reset()

    def reset(self) -> None:
        """Note that an attempt has worked."""
        self._first_failure: float | None = None
        self._wait = SHORTEST_WAIT
        self._last_problem = ""

    def wait_or_raise(self, error: Error) -> None:
        if isinstance(error, UnavailableError):
            least = 0.0
        elif isinstance(error, RefusedError) and error.retry_after is not None:
            least = error.retry_after
        else:
            raise error
        now = time.monotonic()
        if self._first_failure is None:
            self._first_failure = now
        # Jitter keeps clients from retrying in step. It leaves alone the `random` module, which a bot may have seeded.
        wait = max(least, self._wait * random.SystemRandom().uniform(0.5, 1))
        if now + wait > min(self._first_failure + self.patience, self._deadline):
            raise error
        if str(error) != self._last_problem:
            self._last_problem = str(error)
            level = logging.WARNING if isinstance(error, UnavailableError) else logging.INFO
            log.log(level, "will try again: %s", error)
        time.sleep(wait)
        self._wait = min(2 * self._wait, LONGEST_WAIT)
