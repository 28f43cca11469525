"""Runs the image's command with the container's environment, outside a container."""

import json
import re

import pytest

from support import REFEREE, ROOT, attempt, listening, run

DOCKERFILE = (ROOT / "Dockerfile").read_text(encoding="utf-8")
KEY = "spectator-key-0123456789"


def instructions(name):
    return re.findall(rf"^{name} (.*)$", DOCKERFILE, re.MULTILINE)


def container(service):
    """The command and environment of a Compose service, on a free port."""
    (program,) = json.loads(*instructions("ENTRYPOINT"))
    assert program == REFEREE.name
    env = dict(setting.split("=", 1) for setting in instructions("ENV")) | service.get("environment", {})
    env["REFEREE_LISTEN"] = env["REFEREE_LISTEN"].rpartition(":")[0] + ":0"
    return [REFEREE, *(service.get("command") or json.loads(*instructions("CMD")))], env


def compose_service(env=None):
    config = run("docker-compose", "--file", ROOT / "docker-compose.yml", "config", "--format", "json", env=env)
    return json.loads(config)["services"]["referee"]


def test_the_image_alone_refuses_to_serve_without_keys():
    command, env = container({})
    done = attempt(*command, env=env)
    assert done.returncode == 2
    assert "not a loopback address" in done.stderr


def test_compose_publishes_on_loopback_only():
    assert {port.get("host_ip") for port in compose_service()["ports"]} == {"127.0.0.1"}


@pytest.mark.parametrize("has_keys", [False, True])
def test_compose_starts_a_server_that_asks_for_a_key_only_if_it_has_some(has_keys):
    command, env = container(compose_service({"REFEREE_API_KEYS": f"spectator:{KEY}"} if has_keys else None))
    with listening(*command, env=env) as address:
        list_bots = [REFEREE, "bots", "--server", f"127.0.0.1:{address.rpartition(':')[2]}"]
        assert "minimax" in run(*list_bots, env={"REFEREE_API_KEY": KEY})
        without_key = attempt(*list_bots)
    assert without_key.returncode == (1 if has_keys else 0), without_key.stderr
