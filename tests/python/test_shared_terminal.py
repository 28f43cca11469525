"""Several people at one terminal, which only a pseudo-terminal can show."""

import contextlib
import os
import pty
import re
import subprocess

from support import REFEREE, environment

PRIVATE_SCREEN = re.compile(r"\x1b\[\?1049h(.*?)\x1b\[2J\x1b\[\?1049l", re.DOTALL)


def play_at_a_terminal(rules, answers):
    """Types each answer at its prompt. Returns what each private screen showed, and what is left on the terminal."""
    ours, theirs = pty.openpty()
    command = [REFEREE, "play", "human", "human", "--rules", rules, "--seed", "1"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=environment({"NO_COLOR": "1"})):
        os.close(theirs)
        shown = b""
        for count, answer in enumerate(answers):
            while len(re.findall(rb"or resign\): |look away: ", shown)) <= count:
                shown += os.read(ours, 4096)
            os.write(ours, f"{answer}\n".encode())
        # Linux reports the end of a terminal's output as an error.
        with contextlib.suppress(OSError):
            while more := os.read(ours, 4096):
                shown += more
        os.close(ours)
    return PRIVATE_SCREEN.findall(shown.decode()), PRIVATE_SCREEN.sub("", shown.decode())


def test_a_fleet_is_wiped_before_the_other_person_takes_the_keyboard():
    fleet = "a1-e1 a3-d3 a5-c5 a7-c7 a9-b9"
    screens, left = play_at_a_terminal("battleship", ["", fleet, "", fleet, "", "resign"])
    assert fleet in screens[0]
    assert "# # # # #" in screens[2]
    assert "X plays fleet" in left
    assert fleet not in left
    assert "#" not in left


def test_a_sealed_move_is_wiped_too():
    screens, left = play_at_a_terminal("tron", ["UP", "resign"])
    assert "UP" in screens[0]
    assert "UP" not in left
