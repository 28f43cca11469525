"""Times one ConnectX match under the referee, and under Kaggle's own runner.

Needs kaggle-environments, and the referee's Python package on the path.
"""

from __future__ import annotations

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# It takes next to no time, and its games against itself are all the same.
AGENT = """
def agent(obs, config):
    free = [column for column in range(config.columns) if obs.board[column] == 0]
    return free[obs.step * obs.step // 3 % len(free)]
"""

KAGGLE_MATCH = """
import sys, time
from kaggle_environments import make
start = time.perf_counter()
steps = sum(len(make("connectx").run([sys.argv[1]] * 2)) - 1 for _ in range(int(sys.argv[2])))
print(steps, time.perf_counter() - start)
"""


def timed(command: list[str]) -> tuple[float, str]:
    start = time.perf_counter()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return time.perf_counter() - start, output


def compare(referee: str, agent: Path, games: int) -> None:
    seconds, output = timed([sys.executable, "-c", KAGGLE_MATCH, str(agent), str(games)])
    steps_text, seconds_in_play = output.splitlines()[-1].split()
    steps = int(steps_text)

    def report(label: str, seconds: float) -> None:
        print(f"{label:<48} {seconds:6.2f} s {1000 * seconds / steps:6.2f} ms a step")

    print(f"{games} games of {steps // games} steps, one at a time")
    report("Kaggle's runner", seconds)
    report("Kaggle's runner, less its start-up", float(seconds_in_play))

    bot = shlex.join([sys.executable, "-m", "referee.kaggle.agent", str(agent)])
    table = [bot, bot, "--rules-command", shlex.join([sys.executable, "-m", "referee.kaggle", "connectx"]), "--json"]
    if len(json.loads(timed([referee, "play", *table])[1])["moves"]) * games != steps:
        sys.exit("the two runners played different games")
    match = [referee, "match", *table, "--games", str(games), "--concurrency", "1", "--protocol", "json"]
    report("referee match, with new processes for each game", timed(match)[0])
    report("referee match --set reuse=true", timed([*match, "--set", "reuse=true"])[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("referee", help="the binary's path")
    parser.add_argument("--games", type=int, default=200)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        agent = Path(folder) / "main.py"
        agent.write_text(AGENT)
        compare(arguments.referee, agent, arguments.games)


if __name__ == "__main__":
    main()
