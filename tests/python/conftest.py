"""The fixtures that the tests share: servers and browsers."""

import grpc
import pytest

from browser import Browser
from dashboard import dashboard
from referee import rpc
from support import REFEREE, STARTER, serving


@pytest.fixture(scope="session", autouse=True)
def _binary_is_built():
    assert REFEREE.is_file(), f"{REFEREE} is missing; run `cargo build`"


@pytest.fixture(scope="session")
def address():
    """The gRPC address of a server that knows the starter bot as "starter"."""
    with serving("--bot", f"starter={STARTER}") as address:
        yield address


@pytest.fixture
def referee(address):
    with grpc.insecure_channel(address) as channel:
        yield rpc.RefereeServiceStub(channel)


@pytest.fixture(scope="session")
def _browser():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def page(_browser):
    """The shared browser. Fails the test on any error in the console."""
    yield _browser
    _browser.open("about:blank")
    assert _browser.errors() == []


@pytest.fixture
def friend():
    """Another person's browser."""
    browser = Browser()
    yield browser
    errors = browser.errors()
    browser.driver.quit()
    assert errors == []


@pytest.fixture
def site():
    """The address of a new server's dashboard."""
    with dashboard() as url:
        yield url
