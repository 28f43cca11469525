"""The code that is generated from the proto files. `referee.pb` and `referee.rpc` gather it."""

try:
    import google.protobuf  # noqa: F401
    import grpc  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "this part of referee needs its `grpc` extra: pip install grpcio protobuf", name=error.name
    ) from error
