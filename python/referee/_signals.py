"""Lets a networked bot finish its games before it stops."""

from __future__ import annotations

import contextlib
import logging
import signal
import threading
from collections.abc import Callable, Iterator

log = logging.getLogger("referee")

SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextlib.contextmanager
def on_stop_signal(drain: Callable[[], None], notice: str) -> Iterator[None]:
    """Call `drain` and log `notice` at the first SIGTERM or Ctrl-C, and raise KeyboardInterrupt at the next.

    Only the main thread can catch signals, so in another this does nothing.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def handle(number: int, frame: object) -> None:
        for each in SIGNALS:
            signal.signal(each, signal.default_int_handler)
        drain()
        # If the signal came in the middle of a write to the log's stream, that stream refuses another.
        with contextlib.suppress(RuntimeError):
            log.info("%s; a second signal stops at once", notice)

    earlier = {number: signal.signal(number, handle) for number in SIGNALS}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler or signal.SIG_DFL)
