"""Turns gRPC's errors into the package's."""

from __future__ import annotations

from typing import Any

import grpc
from google.protobuf import any_pb2, duration_pb2, empty_pb2, unknown_fields

from ._errors import Error, RefusedError, UnavailableError

# A stream that a proxy cuts short ends with any of these.
CUT_SHORT = (grpc.StatusCode.CANCELLED, grpc.StatusCode.INTERNAL, grpc.StatusCode.UNKNOWN)
NO_ANSWER = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)


def error_of(failure: grpc.RpcError) -> Error:
    code = failure.code()
    message = failure.details() or code.name
    details = _details(failure)
    info = details.get("google.rpc.ErrorInfo")
    if info is None:
        is_http_error = "http2 header with status" in message
        if code in NO_ANSWER or (code in CUT_SHORT and not is_http_error):
            return UnavailableError(message)
        return RefusedError(code.name, message, code.name, {}, None)

    retry_after = 0.0 if code == grpc.StatusCode.UNAVAILABLE else None
    for delay in _field(details.get("google.rpc.RetryInfo", b""), 1):
        retry_after = duration_pb2.Duration.FromString(delay).ToTimedelta().total_seconds()
    metadata = {_text(entry, 1): _text(entry, 2) for entry in _field(info, 3)}
    return RefusedError(_text(info, 1), message, code.name, metadata, retry_after)


def _details(failure: grpc.RpcError) -> dict[str, bytes]:
    """The messages in the call's google.rpc.Status, by type."""
    trailers: Any = failure.trailing_metadata() or ()
    status = dict(trailers).get("grpc-status-details-bin", b"")
    details = map(any_pb2.Any.FromString, _field(status, 3))
    return {detail.TypeName(): detail.value for detail in details}


def _field(message: bytes, number: int) -> list[bytes]:
    """Read a field by its number. Classes for google.rpc would be one more dependency, or clash with a user's."""
    fields: Any = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message))
    return [field.data for field in fields if field.field_number == number]


def _text(message: bytes, number: int) -> str:
    return b"".join(_field(message, number)).decode(errors="replace")
