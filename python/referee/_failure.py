"""Says why a bot's function failed."""

from __future__ import annotations

import os
import traceback
from typing import NamedTuple

# The referee keeps no more of a bot's stderr than this many bytes, nor of a message than the second.
MAX_TRACEBACK = 4096
MAX_SUMMARY = 1024


class Failure(NamedTuple):
    summary: str
    """Such as "bot.py:12: KeyError: 'b2'"."""
    traceback: str

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        summary = type(error).__name__
        try:
            text = str(error)
        except Exception:
            text = ""
        if text:
            summary += f": {text}"
        libraries = (os.path.dirname(__file__) + os.sep, os.path.dirname(os.__file__) + os.sep)
        frames = traceback.extract_tb(error.__traceback__)
        own_frames = [frame for frame in frames if not frame.filename.startswith(libraries)]
        if own_frames:
            summary = f"{os.path.basename(own_frames[-1].filename)}:{own_frames[-1].lineno}: {summary}"
        report = "".join(traceback.format_exception(type(error), error, error.__traceback__))
        return cls(
            _encode(summary)[:MAX_SUMMARY].decode(errors="ignore"),
            _encode(report)[-MAX_TRACEBACK:].decode(errors="ignore"),
        )


def _encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
