"""Runs the image's command with the container's environment, outside a container."""

import json
import os
import re
import time

import pytest

from support import REFEREE, ROOT, attempt, listening, run, running

DOCKERFILE = (ROOT / "Dockerfile").read_text(encoding="utf-8")
KEY = "spectator-key-0123456789"


def instructions(name):
    return re.findall(rf"^{name} (.*)$", DOCKERFILE, re.MULTILINE)


def container(service, root):
    """The command and environment of a Compose service, on a free port, with its volumes under `root`."""
    (program,) = json.loads(*instructions("ENTRYPOINT"))
    assert program == REFEREE.name
    env = dict(setting.split("=", 1) for setting in instructions("ENV"))
    env |= {name: value for name, value in service.get("environment", {}).items() if value is not None}
    for volume in service.get("volumes", []):
        (root / volume["target"].lstrip("/")).mkdir(exist_ok=True)
    if "REFEREE_STORE" in env:
        env["REFEREE_STORE"] = f"{root}{env['REFEREE_STORE']}"
    for name in ["REFEREE_LISTEN", "REFEREE_WEB"]:
        env[name] = env[name].rpartition(":")[0] + ":0"
    env["PATH"] = f"{REFEREE.parent}{os.pathsep}{os.environ['PATH']}"
    return [REFEREE, *(service.get("command") or json.loads(*instructions("CMD")))], env


def compose_service(env=None, name="referee"):
    config = run("docker-compose", "--file", ROOT / "docker-compose.yml", "config", "--format", "json", env=env)
    return json.loads(config)["services"][name]


def test_the_image_alone_refuses_to_serve_without_keys(tmp_path):
    command, env = container({}, tmp_path)
    done = attempt(*command, env=env)
    assert done.returncode == 2
    assert "not a loopback address" in done.stderr


def test_compose_publishes_on_loopback_only():
    assert {port.get("host_ip") for port in compose_service()["ports"]} == {"127.0.0.1"}


@pytest.mark.parametrize("has_keys", [False, True])
def test_compose_starts_a_server_that_asks_for_a_key_only_if_it_has_some(has_keys, tmp_path):
    service = compose_service({"REFEREE_API_KEYS": f"spectator:{KEY}"} if has_keys else None)
    command, env = container(service, tmp_path)
    with listening(*command, env=env) as address:
        list_bots = [REFEREE, "bots", "--server", f"127.0.0.1:{address.rpartition(':')[2]}"]
        assert "minimax" in run(*list_bots, env={"REFEREE_API_KEY": KEY})
        without_key = attempt(*list_bots)
    assert without_key.returncode == (1 if has_keys else 0), without_key.stderr


def test_the_volume_is_on_a_directory_that_the_image_gives_to_its_user():
    (volume,) = compose_service()["volumes"]
    user, group = instructions("USER")[0].split(":")
    assert volume["type"] == "volume"
    assert f"install -d -o {user} -g {group} -m 700 {volume['target']}" in instructions("RUN")


@pytest.mark.parametrize("settings", [None, {"REFEREE_RETAIN": "30days"}])
def test_compose_keeps_a_game_on_its_volume(settings, tmp_path):
    command, env = container(compose_service({"REFEREE_DEMO": "false"} | (settings or {})), tmp_path)
    assert env.get("REFEREE_RETAIN") == (settings and settings["REFEREE_RETAIN"])
    with listening(*command, env=env) as address:
        server = f"127.0.0.1:{address.rpartition(':')[2]}"
        played = run(REFEREE, "play", "random", "random", "--timeout", "60s", "--json", "--server", server)
    assert json.loads(run(REFEREE, "export", env=env)) == json.loads(played)


def test_compose_gives_a_healthy_referee_with_games_to_watch_and_two_connected_bots(tmp_path):
    command, env = container(compose_service(), tmp_path)
    with listening(*command, env=env) as address:
        at_server = {"REFEREE_SERVER": f"127.0.0.1:{address.rpartition(':')[2]}"}
        health_check = json.loads(instructions("HEALTHCHECK")[0].partition("CMD")[2])
        assert run(*health_check, env=env | at_server) == "serving\n"
        (alice, alice_env), (bob, bob_env) = (container(compose_service(name=n), tmp_path) for n in ["alice", "bob"])
        with running(*alice, env=alice_env | at_server), running(*bob, env=bob_env | at_server):
            while run(REFEREE, "bots", env=at_server).count("connected") < 2:
                time.sleep(0.05)
            played = run(REFEREE, "play", "alice", "bob", "--timeout", "60", "--json", "--server", *at_server.values())
        assert json.loads(played)["outcome"]["reason"] == "END_REASON_RULES"
        assert run(REFEREE, "games", "--label", "demo=true", "--json", env=at_server)
