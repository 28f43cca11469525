"""The exceptions that the package raises."""

from __future__ import annotations


class Error(Exception):
    """The referee could not do what was asked. A bot that loses, however it does so, is no error."""


class UnavailableError(Error):
    """The server could not be reached, or the connection broke. The call may or may not have taken effect."""


class RefusedError(Error):
    """The server refused a call. Branch on `reason`; docs/reference/api.md lists them."""

    def __init__(
        self, reason: str, message: str, code: str, metadata: dict[str, str], retry_after: float | None
    ) -> None:
        super().__init__(reason, message, code, metadata, retry_after)
        self.reason = reason
        """Such as "UNKNOWN_BOT". It is the same as `code` if the refusal was a proxy's."""
        self.message = message
        self.code = code
        """The name of the gRPC status, such as "INVALID_ARGUMENT"."""
        self.metadata = metadata
        """Details, such as the `field` at fault or the `limit` that was reached."""
        self.retry_after = retry_after
        """Seconds until the same call may succeed. None if waiting does not help."""

    def __str__(self) -> str:
        return f"{self.reason}: {self.message}"
