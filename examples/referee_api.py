"""The referee's messages (`pb`) and client stubs (`rpc`), compiled from the proto file on import.

Needs: pip install grpcio grpcio-tools
"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import grpc

__all__ = ["pb", "rpc"]

if TYPE_CHECKING:
    from referee.v1 import referee_pb2 as pb
    from referee.v1 import referee_pb2_grpc as rpc
else:
    # grpcio looks for proto files on the module path.
    sys.path.append(str(Path(__file__).resolve().parent.parent / "proto"))
    pb, rpc = grpc.protos_and_services("referee/v1/referee.proto")
