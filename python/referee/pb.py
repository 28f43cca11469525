"""The messages and enums of every service, such as `pb.Game`. The proto files document them."""

from .v1.contest_pb2 import *
from .v1.tournament_pb2 import *

# isort: split
# Last, so that DESCRIPTOR is this file's.
from .v1.referee_pb2 import *
