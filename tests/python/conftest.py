import grpc
import pytest

from referee_api import rpc
from support import REFEREE, STARTER, serving


@pytest.fixture(scope="session", autouse=True)
def _binary_is_built():
    assert REFEREE.is_file(), f"{REFEREE} is missing; run `cargo build`"


@pytest.fixture(scope="session")
def address():
    """Of a server that knows the starter bot as "starter"."""
    with serving("--bot", f"starter={STARTER}") as address:
        yield address


@pytest.fixture
def referee(address):
    with grpc.insecure_channel(address) as channel:
        yield rpc.RefereeServiceStub(channel)
