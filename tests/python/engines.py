"""Debian's engines for chess and Go, and the steps that tests with them share."""

import contextlib
import json
import shlex
import subprocess

from support import REFEREE, run

STOCKFISH = "/usr/games/stockfish"
ETHEREAL = "/usr/games/ethereal-chess"
# With these flags it plays by the referee's rules, and captures dead stones before it passes.
GNUGO = "/usr/games/gnugo --mode gtp --level 0 --chinese-rules --positional-superko --capture-all-dead"

# Games that run at once share the store's commits, which take most of a random game's time.
RANDOM_PLAYERS = ["random", "random", "--concurrency=32"]

# Searches are limited by depth, so this only has to outlast a busy machine.
LONG_CLOCK = "600s+1s"


def play_match(store, *arguments):
    """Plays a match into a new store, and returns its games in proto3 JSON."""
    run(REFEREE, "match", *arguments, "--clock", LONG_CLOCK, "--store", store)
    return [json.loads(line) for line in export(store, "jsonl").splitlines()]


def export(store, file_format):
    return run(REFEREE, "export", "--store", store, "--format", file_format)


@contextlib.contextmanager
def gnugo():
    """Yields a function that sends GNU Go a command, which must succeed, and returns the answer."""
    with subprocess.Popen(shlex.split(GNUGO), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(command):
            print(command, file=process.stdin, flush=True)
            answer = ""
            while line := process.stdout.readline().strip():
                answer += line + " "
            assert answer.startswith("="), f"{command}: {answer}"
            return answer[1:].strip()

        try:
            yield ask
        finally:
            process.kill()
