"""The secret that keeps a bot's name on a server without API keys."""

from __future__ import annotations

import contextlib
import hmac
import os
import secrets
import tempfile
from pathlib import Path


def users_secret(url: str) -> str:
    """Derive it from a file of this user's, so that it outlasts a restart and is of no use at another server."""
    state = Path(os.environ.get("XDG_STATE_HOME", ""))
    if not state.is_absolute():
        state = Path.home() / ".local" / "state"
    path = state / "referee" / "bot-secret"
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Linked into place, so that bots that start together all read one whole secret.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, contextlib.suppress(FileExistsError):
            draft.write(secrets.token_hex(16))
            draft.flush()
            os.link(draft.name, path)
    address = url.rpartition("://")[2].rstrip("/")
    return hmac.new(path.read_bytes().strip(), address.encode(), "sha256").hexdigest()
