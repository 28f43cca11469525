"""Keeps a program's own printing out of the lines that the referee reads."""

from __future__ import annotations

import os
import sys
from typing import TextIO


def take_stdout() -> TextIO:
    """Return the real stdout. From now on, whatever else is written to stdout goes to stderr, even from C."""
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    # Flushed only now, so that what was printed while importing goes to stderr too.
    sys.stdout.flush()
    sys.stdout = sys.stderr
    return replies
