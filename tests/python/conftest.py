"""The fixtures that the tests share: servers and browsers."""

import os
import sys

import grpc
import pytest

from browser import Browser
from contest import contests
from dashboard import dashboard
from referee import rpc
from support import REFEREE, STARTER, environment, serving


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


@pytest.fixture
def as_installed(tmp_path, monkeypatch):
    """For tests that use the package in this process: a new folder, and the binary and the package to be found."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("REFEREE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PYTHONPATH", environment(None)["PYTHONPATH"])
    monkeypatch.setenv("PATH", f"{REFEREE.parent}:{os.path.dirname(sys.executable)}", prepend=os.pathsep)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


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


@pytest.fixture
def contest(tmp_path):
    """A function that starts a server from its config file's text and its flags."""
    with contests(tmp_path) as start:
        yield start
