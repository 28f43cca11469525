"""The referee's messages (`pb`) and client stubs (`rpc`), compiled from the proto file on import, and a way to connect.

Needs: pip install grpcio grpcio-tools
"""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import grpc

__all__ = ["key_header", "open_channel", "pb", "rpc"]

if TYPE_CHECKING:
    from referee.v1 import referee_pb2 as pb
    from referee.v1 import referee_pb2_grpc as rpc
else:
    # grpcio looks for proto files on the module path.
    sys.path.append(str(Path(__file__).resolve().parent.parent / "proto"))
    pb, rpc = grpc.protos_and_services("referee/v1/referee.proto")

CHANNEL_OPTIONS = [
    # Notice a dead connection, even while only reading.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    # Clocks run while a player is away, and gRPC's own waits would grow to two minutes.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 2_000),
]


def open_channel(address: str) -> grpc.Channel:
    """`address` is HOST:PORT, or https://HOST:PORT for TLS. REFEREE_CA_CERT may name the certificates to trust."""
    scheme, _, target = address.rpartition("://")
    if scheme != "https":
        return grpc.insecure_channel(target, CHANNEL_OPTIONS)
    path = os.environ.get("REFEREE_CA_CERT")
    return grpc.secure_channel(
        target, grpc.ssl_channel_credentials(Path(path).read_bytes() if path else None), CHANNEL_OPTIONS
    )


def key_header() -> tuple[tuple[str, str], ...]:
    """The metadata that sends REFEREE_API_KEY with a call, if that is set."""
    key = os.environ.get("REFEREE_API_KEY", "").strip()
    return (("authorization", f"Bearer {key}"),) if key else ()
