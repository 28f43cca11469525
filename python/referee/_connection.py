"""The way to a server: its nodes, TLS, the API key, and retries of single calls."""

from __future__ import annotations

import functools
import math
import os
import time
import uuid
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, cast

import grpc

from . import pb
from ._errors import Error, RefusedError
from ._refusals import error_of
from ._retry import Retry

DEFAULT_SERVER = "http://127.0.0.1:50051"
ATTEMPT_TIMEOUT = 30.0
CHANNEL_OPTIONS = [
    # Notice a dead connection, even while only reading.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    # Clocks run while a player is away, and gRPC's own backoff would grow to two minutes.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    # A long game's record may pass the default of 4 MiB.
    ("grpc.max_receive_message_length", 64 << 20),
]


class Connection:
    """Stands in for a `grpc.Channel` under the generated stubs, whose calls then raise the package's errors."""

    def __init__(
        self, server: str | None, api_key: str | None, ca_cert: str | os.PathLike[str] | None, patience: float
    ) -> None:
        server = server or os.environ.get("REFEREE_SERVER") or DEFAULT_SERVER
        key = (os.environ.get("REFEREE_API_KEY", "") if api_key is None else api_key).strip()
        if not (key.isascii() and key.isprintable()):
            raise Error("the API key must be printable ASCII")
        self.urls = [url.strip() for url in server.split(",")]
        self.has_key = bool(key)
        self._metadata = (("authorization", f"Bearer {key}"),) if key else ()
        self._patience = patience
        self._channels = [_open(url, ca_cert or os.environ.get("REFEREE_CA_CERT")) for url in self.urls]
        self._node = 0
        self._is_closed = False

    def as_channel(self) -> grpc.Channel:
        return cast(grpc.Channel, self)

    def close(self) -> None:
        self._is_closed = True
        for channel in self._channels:
            channel.close()

    def unary_unary(self, method: str, **codecs: Any) -> Callable[..., Any]:
        return functools.partial(self._call, [channel.unary_unary(method, **codecs) for channel in self._channels])

    def unary_stream(self, method: str, **codecs: Any) -> Callable[..., Any]:
        return functools.partial(self._stream, [channel.unary_stream(method, **codecs) for channel in self._channels])

    def stream_stream(self, method: str, **codecs: Any) -> Callable[..., Any]:
        return functools.partial(self._stream, [channel.stream_stream(method, **codecs) for channel in self._channels])

    def _call(self, by_node: list[Any], request: Any, timeout: float | None = None, metadata: Any = ()) -> Any:
        request = _with_request_id(request)
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        retry = Retry(self._patience if _is_safe_to_repeat(request) else 0, deadline)
        while True:
            node = self._current_node()
            limit = ATTEMPT_TIMEOUT if timeout is None else deadline - time.monotonic()
            try:
                return by_node[node](request, timeout=limit, metadata=(*self._metadata, *metadata))
            except grpc.RpcError as failure:
                error = self._note_failure(node, failure)
            retry.wait_or_raise(error)

    def _stream(
        self, by_node: list[Any], request: Any, timeout: float | None = None, metadata: Any = ()
    ) -> Generator[Any, None, None]:
        node = self._current_node()
        stream = by_node[node](request, timeout=timeout, metadata=(*self._metadata, *metadata))
        try:
            yield from stream
        except grpc.RpcError as failure:
            raise self._note_failure(node, failure) from None
        finally:
            stream.cancel()

    def _current_node(self) -> int:
        if self._is_closed:
            raise Error("the client is closed")
        return self._node

    def _note_failure(self, node: int, failure: grpc.RpcError) -> Error:
        if self._is_closed:
            return Error("the client is closed")
        error = error_of(failure)
        if not isinstance(error, RefusedError) or error.code == "UNAVAILABLE":
            self._node = (node + 1) % len(self._channels)
        return error


def _open(url: str, ca_cert: str | os.PathLike[str] | None) -> grpc.Channel:
    scheme, _, address = url.rpartition("://")
    address = address.rstrip("/")
    if scheme not in ("", "http", "https") or not address or "/" in address:
        raise Error(f"{url!r} is not a URL such as {DEFAULT_SERVER}")
    if scheme != "https":
        if ca_cert:
            raise Error(f"a CA certificate is given, so {url!r} must start with https://")
        has_port = ":" in address.rpartition("]")[2]
        return grpc.insecure_channel(address if has_port else f"{address}:80", CHANNEL_OPTIONS)
    try:
        certificates = Path(ca_cert).read_bytes() if ca_cert else None
    except OSError as error:
        raise Error(f"cannot read the CA certificate: {error}") from None
    if certificates is not None and b"-----BEGIN CERTIFICATE-----" not in certificates:
        raise Error("the CA certificate is not in PEM form")
    return grpc.secure_channel(address, grpc.ssl_channel_credentials(certificates), CHANNEL_OPTIONS)


def _with_request_id(request: Any) -> Any:
    if getattr(request, "request_id", None) != "":
        return request
    copy = type(request)(request_id=str(uuid.uuid4()))
    copy.MergeFrom(request)
    return copy


def _is_safe_to_repeat(request: object) -> bool:
    if isinstance(request, pb.SubmitMoveRequest):
        return request.HasField("ply")
    return not isinstance(request, pb.CreateKeyRequest)
