"""Keeps the manual short, its links whole, and the guides' commands working as they are printed."""

import contextlib
import os
import re
import signal
import socket
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import ROOT, environment, until

GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)

# A text in each block that is not run, and the reason.
NOT_RUN = {
    "sudo apt-get install": "It needs root and the network.",
    "sudo systemctl": "It needs root and systemd, and listens on every interface.",
    "maturin build": "It builds a release. `.ci/run` builds and installs the wheel.",
    "pip install '.[grpc]'": "It builds a release. The tests import the package from its source.",
    "--sprt 0,5 ": "It takes hours.",
}

# Where a guide tells its reader to wait: a text in the next block, and a command that succeeds once the wait is over.
WAITS = {
    "referee ladder main --pause": "referee ladder main --json | jq -e .gamesPlayed",
    "referee tournament final.toml": "referee ladder main | grep 'pairings in play: 0'",
}

# What each guide tells its reader to expect, as patterns in its commands' output.
PROMISES = {
    "call-from-a-service": ['"UNKNOWN_BOT"', "gameFinished", r"\A(?!(.*recorded:){2}).*recorded: minimax \(O\) wins"],
    "deploy": [r"referee_games_finished_total\S* 1\n"],
    "host-a-contest": ["The report of 10 of the 10 games is in final", "games is in results"],
    "run-a-course": ["works +ann", "No module named 'my_missing_helper'", "has 12 of the 24 games already"],
    "test-an-engine": ["H1 accepted"],
    "write-a-bot": ['"legal_moves"', "40 games of othello", r"alice \(X\) used.*Result: [^\n]*(discs|draw)"],
    "write-a-game": ["it took the last stone"],
}


@dataclass
class Block:
    script: str
    has_own_terminal: bool


def read(page: Path) -> str:
    return page.read_text(encoding="utf-8")


def blocks(guide: Path) -> Iterator[Block]:
    """A guide's shell blocks. The paragraph before a block says whether it takes another terminal."""
    text = read(guide)
    for block in FENCED.finditer(text):
        if block[1] == "sh":
            paragraph = text[: block.start()].rstrip().rpartition("\n\n")[2]
            yield Block(block[2], paragraph.startswith(("In a second terminal", "In a third terminal")))


def anchors(page: Path) -> set[str]:
    """The anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.*)$", FENCED.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> Iterator[str]:
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", read(page)))
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{page.relative_to(ROOT)}: {link}"


def free_ports() -> tuple[int, int]:
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as another:
        return one.getsockname()[1], another.getsockname()[1]


@contextlib.contextmanager
def terminal(variables: dict[str, str]) -> Iterator[subprocess.Popen[str]]:
    """A shell that exits at the first failure. It is killed afterwards, with all that it started."""
    with subprocess.Popen(
        ["bash", "-euo", "pipefail"],
        env=environment(variables),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            yield shell
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


def paste(shell: subprocess.Popen[str], script: str, last_line: str = "end of the block") -> str:
    """Runs a script with no input, so that a `human` resigns. Returns its output up to the pattern `last_line`."""
    assert shell.stdin
    assert shell.stdout
    shell.stdin.write(f"{{\n{script}\n}} </dev/null\necho 'end of the block'\n")
    shell.stdin.flush()
    output = ""
    for line in shell.stdout:
        if re.search(last_line, line):
            return output
        output += line
    raise AssertionError(f"this failed:\n{script}\n{output}")


def wait_for(shell: subprocess.Popen[str], command: str) -> None:
    until(lambda: "it is ready" in paste(shell, f"if {command}; then echo 'it is ready'; fi"), command)


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_guide_has_at_most_1000_words(guide: Path) -> None:
    assert len(read(guide).split()) <= 1_000


def test_the_manual_has_at_most_32000_words() -> None:
    assert sum(len(read(page).split()) for page in MANUAL) <= 32_000


def test_every_relative_link_resolves() -> None:
    assert [link for page in PAGES for link in broken_links(page)] == []


def test_the_lists_here_match_the_guides() -> None:
    assert sorted(PROMISES) == [guide.stem for guide in GUIDES]
    scripts = "".join(block.script for guide in GUIDES for block in blocks(guide))
    assert [text for text in [*NOT_RUN, *WAITS] if text not in scripts] == []


@pytest.mark.usefixtures("as_installed")
@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_guides_commands_run_in_order(guide: Path) -> None:
    grpc, web = free_ports()
    variables = {
        "REFEREE_LISTEN": f"127.0.0.1:{grpc}",
        "REFEREE_SERVER": f"http://127.0.0.1:{grpc}",
        "REFEREE_WEB": f"127.0.0.1:{web}",
    }
    output = ""
    with contextlib.ExitStack() as terminals:
        first = terminals.enter_context(terminal(variables))
        for block in blocks(guide):
            if any(text in block.script for text in NOT_RUN):
                continue
            script = re.sub(r":(50051|8000)\b", lambda port: f":{grpc if port[1] == '50051' else web}", block.script)
            for text, command in WAITS.items():
                if text in script:
                    wait_for(first, command)
            if block.has_own_terminal:
                paste(terminals.enter_context(terminal(variables)), script, last_line="listening on|connected as")
            else:
                output += paste(first, script)
    for promise in PROMISES[guide.stem]:
        assert re.search(promise, output, re.DOTALL), f"{promise} is not in:\n{output}"
