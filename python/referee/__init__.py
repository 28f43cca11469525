"""Bots, local games, clients and rules for the referee. See docs/reference/python.md."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from . import _run
from ._bot import Bot
from ._errors import Error, RefusedError, UnavailableError
from ._run import run
from ._turn import Board, Evaluation, Move, Panel, Piece, Region, Turn

_run.buffer_early_prints()

if TYPE_CHECKING:
    from . import pb as pb
    from . import rpc as rpc
    from ._client import Client as Client
    from ._client import FinishedGame as FinishedGame
    from ._client import NewGame as NewGame
    from ._connected import connect as connect
    from ._endpoint import serve as serve
    from ._local import play as play
    from ._result import Player as Player
    from ._result import Result as Result
else:
    # A bot's start-up is on its clock, and grpc is optional, so these are imported on first use.
    _MODULES = {
        "Client": "._client",
        "FinishedGame": "._client",
        "NewGame": "._client",
        "connect": "._connected",
        "serve": "._endpoint",
        "play": "._local",
        "Player": "._result",
        "Result": "._result",
    }

    def __getattr__(name):
        if name in ("pb", "rpc"):
            return import_module(f".{name}", __name__)
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            return getattr(import_module(_MODULES[name], __name__), name)
        except ModuleNotFoundError:
            # If it is grpc that is missing, this says how to install it.
            import_module(".v1", __name__)
            raise


# Without the names above, so that `from referee import *` needs no grpc.
__all__ = [
    "Board",
    "Bot",
    "Error",
    "Evaluation",
    "Move",
    "Panel",
    "Piece",
    "RefusedError",
    "Region",
    "Turn",
    "UnavailableError",
    "run",
]
