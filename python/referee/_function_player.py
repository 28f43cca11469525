"""Lets a function of this process take a seat that the referee can only give to a command.

The referee starts a small stand-in, which hands its stdin, stdout and stderr over a Unix socket and then sleeps. A
thread here plays on those pipes. So the function is never pickled or forked, and what it changes is seen by its caller.
"""

from __future__ import annotations

import array
import contextlib
import shlex
import socket
import sys
import tempfile
import threading

from ._bot import Bot
from ._failure import Failure
from ._json_protocol import answer_turns

# It exits with the status that it is sent. `_socket` loads much sooner than `socket`.
STAND_IN = """\
import _socket, _struct, sys
link = _socket.socket(_socket.AF_UNIX)
link.connect(sys.argv[1])
link.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, _struct.pack("3i", 0, 1, 2))])
sys.exit(link.recv(1) != b"0")
"""

# A socket's path may have about 100 bytes.
MAX_FOLDER_LENGTH = 70


class FunctionPlayer:
    """Plays one game for `bot`, once `command` is started."""

    def __init__(self, bot: Bot) -> None:
        self.name: str = getattr(bot, "__name__", type(bot).__name__)
        self.failure: Failure | None = None
        self._bot = bot
        is_short = len(tempfile.gettempdir().encode()) <= MAX_FOLDER_LENGTH
        self._folder = tempfile.TemporaryDirectory(prefix="referee-", dir=None if is_short else "/tmp")
        self._path = f"{self._folder.name}/socket"
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(self._path)
        self._listener.listen()
        self.command = shlex.join([sys.executable, "-I", "-S", "-c", STAND_IN, self._path])
        # A daemon, because a function that never returns cannot be stopped.
        threading.Thread(target=self._play, name=f"referee {self.name}", daemon=True).start()

    def close(self) -> None:
        # Wakes the thread, in case the stand-in never came.
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as link:
            link.connect(self._path)
        self._folder.cleanup()

    def _play(self) -> None:
        with self._listener:
            link, _ = self._listener.accept()
        # The pipes break if the game ends while the function is thinking.
        with link, contextlib.suppress(OSError):
            pipes = _receive_descriptors(link, 3)
            if not pipes:
                return
            turns = open(pipes[0], "rb")  # noqa: SIM115
            moves = open(pipes[1], "w", encoding="utf-8")  # noqa: SIM115
            with turns, moves, open(pipes[2], "w", encoding="utf-8") as stderr:
                try:
                    answer_turns(self._bot, turns, moves)
                except BaseException as error:
                    self.failure = Failure.of(error)
                    stderr.write(self.failure.traceback)
            link.send(b"1" if self.failure else b"0")


def _receive_descriptors(link: socket.socket, count: int) -> list[int]:
    descriptors = array.array("i")
    _, messages, _, _ = link.recvmsg(1, socket.CMSG_SPACE(count * descriptors.itemsize))
    for _, _, data in messages:
        descriptors.frombytes(data)
    return descriptors.tolist()
