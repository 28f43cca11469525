"""The command line of a networked bot. Its flags are those of `referee connect`, where that has them."""

from __future__ import annotations

import argparse
import logging
import sys
from collections.abc import Sequence

from ._bot import Bot
from ._errors import Error


def run_on_network(bot: Bot, args: Sequence[str]) -> None:
    parser = _parser()
    options = vars(parser.parse_args(args))
    address = options.pop("listen", None)
    if address is not None and options:
        parser.error("--listen goes with no other flag")
    # This does nothing if the program has set up logging itself.
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    try:
        from . import connect, serve
    except ModuleNotFoundError as error:
        sys.exit(f"error: {error}")
    try:
        if address is None:
            connect(bot, **options)
        else:
            serve(bot, address)
    except Error as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description="A bot for the referee. With no flags, it speaks the json protocol on stdin and stdout.",
        epilog="Secrets come from REFEREE_API_KEY, REFEREE_BOT_SECRET and, for --listen, REFEREE_BOT_TOKEN. "
        "On SIGTERM or Ctrl-C it finishes its games and exits. A second signal stops it at once.",
        argument_default=argparse.SUPPRESS,
    )
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--name", help="connect to a server, and play its games under this name")
    mode.add_argument("--listen", metavar="HOST:PORT", help="be an endpoint, which the server calls for each move")
    add = parser.add_argument_group("with --name").add_argument
    add("--server", metavar="URL", help="default: $REFEREE_SERVER, or http://127.0.0.1:50051; https:// for TLS")
    add("--ca-cert", metavar="FILE", help="certificates to trust in place of the usual ones; default: $REFEREE_CA_CERT")
    add("--concurrency", metavar="N", type=int, help="seats at one time, each in a thread; default: 4")
    add("--rules", metavar="SPEC", action="append", help="such as gomoku:*; may be repeated; default: every game")
    add("--ladder", metavar="NAME", action="append", dest="ladders", help="join this ladder; may be repeated")
    add("--accept-challenges", action="store_true", help="let teams create unrated games against it")
    add("--bot-version", metavar="TEXT", help="a label that its games record; default: $REFEREE_BOT_VERSION")
    return parser
