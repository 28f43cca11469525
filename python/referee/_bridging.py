"""What the bridges share: they fit another library's games into the referee's limits on names, texts and views."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from typing import Any

SIDES = "XOABCDEF"
MAX_PLIES = 1_000_000
MAX_NAME_BYTES = 64
MAX_VIEW_BYTES = 16 * 1024
MAX_BYTES_PER_VIEWER = (4 << 20) - 2 * MAX_VIEW_BYTES

_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class UnplayableError(Exception):
    """Says why the game that was asked for cannot be played."""


def game_name(library: str, game: str, settings: Mapping[str, Any]) -> str:
    """Such as `openspiel-go-board_size-9`. Where a name cannot spell out the settings, it ends with their hash."""
    words = [library, game]
    for key, value in sorted(settings.items()):
        words += [key.lower(), str(value).lower() if isinstance(value, bool) else str(value)]
    plain = [re.sub(r"[^a-z0-9_.]+", "_", word.lower()) for word in words]
    name = "-".join(plain)
    if plain == words and len(name) <= MAX_NAME_BYTES:
        return name
    return f"{name[: MAX_NAME_BYTES - 9]}-{hashlib.sha256(repr(words).encode()).hexdigest()[:8]}"


def fit_text(text: str, max_bytes: int) -> str:
    """Printable lines, cut to size."""
    return _UNPRINTABLE.sub(" ", text).encode()[:max_bytes].decode(errors="ignore")


def fit_line(text: str, max_bytes: int) -> str:
    """Printable words with single spaces between them, cut to size."""
    return fit_text(" ".join(_UNPRINTABLE.sub(" ", text).split()), max_bytes).rstrip()


class ViewBudget:
    """Stops drawing a game before its views pass the referee's limit, which would let a player abort it by stalling."""

    def __init__(self) -> None:
        self._bytes_used: dict[str | None, int] = {}

    def view(self, viewer: str | None, text: str, is_last: bool) -> dict[str, str]:
        text = fit_text(text, MAX_VIEW_BYTES).rstrip()
        used = self._bytes_used[viewer] = self._bytes_used.get(viewer, 0) + len(text.encode())
        # A view that does not change costs nothing.
        return {"text": text if is_last or used <= MAX_BYTES_PER_VIEWER else "This game is too long to draw."}
