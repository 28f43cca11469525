"""A server with ladders and keys, for the tests of its pages."""

import contextlib
import json
import queue
import signal
import subprocess
import threading

import grpc

from referee import pb, rpc
from support import REFEREE, environment

ORGANIZER = "the-organizers-long-key"
ALICE = "the-team-alices-long-key"


def key_table(name, key, role):
    return f'[keys.{name}]\nkey = "{key}"\nrole = "{role}"\n'


def ladder_table(name="main", bots=("random", "minimax"), pause="0.2s", timeout="60s"):
    settings = f'rules = "tictactoe"\ntimeout = "{timeout}"\npause = "{pause}"\n'
    return f"[ladders.{json.dumps(name)}]\n{settings}bots = {json.dumps(bots)}\n"


KEYS = key_table("host", ORGANIZER, "organizer") + key_table("alice", ALICE, "team")


def first_move(turn):
    return turn.legal_moves[0]


class Contest:
    """A server with a config file, and bots that the test connects to it."""

    def __init__(self, process, config, channel):
        self.process = process
        self.config = config
        self.referee = rpc.RefereeServiceStub(channel)
        self.url = process.stdout.readline().split()[-1]

    def join(self, name, ladder="main", choose=first_move, key=None, **settings):
        """Connects a bot, and returns a function that disconnects it. With no `choose`, the bot never moves."""
        outbox = queue.SimpleQueue()
        hello = pb.Hello(name=name, secret="a-bots-long-secret", ladders=[ladder], capacity=4, **settings)
        outbox.put(pb.PlayRequest(hello=hello))
        metadata = [("authorization", f"Bearer {key}")] if key else []
        updates = self.referee.Play(iter(outbox.get, None), metadata=metadata)
        assert next(updates).HasField("welcome")

        def play():
            with contextlib.suppress(grpc.RpcError):
                for update in updates:
                    if choose and update.HasField("turn"):
                        turn = update.turn
                        move = pb.BotMove(game_id=turn.game_id, ply=turn.ply, move=choose(turn))
                        outbox.put(pb.PlayRequest(move=move))
            outbox.put(None)

        threading.Thread(target=play, daemon=True).start()
        return updates.cancel

    def reconfigure(self, text):
        self.config.write_text(text)
        self.process.send_signal(signal.SIGHUP)


@contextlib.contextmanager
def contests(tmp_path):
    """Yields a function that starts a `Contest` from its config file's text and its flags."""
    with contextlib.ExitStack() as stack:

        def start(text, *flags):
            config = tmp_path / "referee.toml"
            config.write_text(text)
            ports = ["--listen", "127.0.0.1:0", "--web", "127.0.0.1:0"]
            command = [REFEREE, "serve", *ports, "--shutdown-grace", "0", "--config", config, *flags]
            process = stack.enter_context(
                subprocess.Popen(command, env=environment({}), stdout=subprocess.PIPE, text=True)
            )
            stack.callback(process.terminate)
            address = process.stdout.readline().split("://")[1].split()[0]
            return Contest(process, config, stack.enter_context(grpc.insecure_channel(address)))

        yield start


def cells(page, rows):
    script = """
    const rows = [...document.querySelectorAll(arguments[0])];
    return rows.map((row) => [...row.cells].map((cell) => cell.textContent));
    """
    return page.run(script, rows)


def expect_text(page, selector, text):
    page.until(lambda: page.texts(selector) == [text], f"{selector} is not {text!r}")
