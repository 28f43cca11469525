"""`python3 -m referee.kaggle ENV [KEY=VALUE ...]`"""

from __future__ import annotations

import argparse
import json
import sys
from typing import Any

from .._bridging import UnplayableError
from .rules import rules_for


def setting(text: str) -> tuple[str, Any]:
    key, value = text.split("=", 1)
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m referee.kaggle", description="For --rules-command.")
    parser.add_argument("environment", help="such as connectx")
    parser.add_argument("settings", nargs="*", type=setting, metavar="KEY=VALUE", help="its configuration")
    parser.add_argument("--players", type=int, help="for an environment that takes several numbers of them")
    arguments = parser.parse_intermixed_args()
    try:
        rules = rules_for(arguments.environment, dict(arguments.settings), arguments.players)
    except UnplayableError as error:
        sys.exit(f"error: {error}")
    rules.run()


main()
