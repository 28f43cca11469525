"""The plain gRPC stubs of every service, such as `rpc.RefereeServiceStub`."""

from .v1.contest_pb2_grpc import *
from .v1.referee_pb2_grpc import *
from .v1.tournament_pb2_grpc import *
