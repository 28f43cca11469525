import re
import shlex

from proxy import Proxy
from referee import pb
from support import ROOT, attempt, example, play, run, running, serving

SECRET = {"REFEREE_BOT_SECRET": "the first secret"}
ORGANIZER_KEY = "organizer-key-0123456789"
BOT_KEY = "bot-key-0123456789"


def test_it_comes_back_to_its_game_each_time_that_the_connection_is_cut(address, referee):
    with (
        Proxy(address) as proxy,
        running(*example("play_bot"), "returner", "--server", proxy.address, env=SECRET) as output,
    ):
        assert output.readline() == "connected as returner\n"
        created = referee.CreateGame(
            pb.CreateGameRequest(player2={"bot": "returner"}, time_control={"move_timeout": {"seconds": 60}})
        )
        seat = {"game_id": created.game.id, "seat_token": created.player1_token}
        for update in referee.WatchGame(pb.WatchGameRequest(**seat)):
            if update.HasField("turn"):
                proxy.cut()
                referee.SubmitMove(pb.SubmitMoveRequest(**seat, move=update.turn.legal_moves[0]))
                assert "connected as returner\n" in output

    outcome = update.event.game_finished.outcome
    assert outcome.reason == pb.END_REASON_RULES, outcome.message


def test_it_stops_if_its_name_belongs_to_another_secret(address):
    command = [*example("play_bot"), "owner", "--server", address]
    with running(*command, env=SECRET) as output:
        assert output.readline() == "connected as owner\n"
        rival = attempt(*command, env={"REFEREE_BOT_SECRET": "another secret"})
    assert rival.returncode == 1
    assert "belongs to another key or secret" in rival.stderr


def test_it_plays_with_an_api_key_over_tls_set_up_as_the_docs_say(tmp_path):
    page = (ROOT / "docs" / "reference" / "security.md").read_text(encoding="utf-8")
    (make_certificate,) = re.findall(r"^openssl req .*?[^\\]$", page, re.DOTALL | re.MULTILINE)
    run("sh", "-eu", stdin=f"cd {shlex.quote(str(tmp_path))}\n{make_certificate}")
    tls = ["--tls-cert", tmp_path / "cert.pem", "--tls-key", tmp_path / "key.pem"]

    def env_with_key(key):
        return {"REFEREE_API_KEY": key, "REFEREE_CA_CERT": str(tmp_path / "cert.pem")}

    with serving(*tls, env={"REFEREE_API_KEYS": f"organizer:{ORGANIZER_KEY},bot=alice:{BOT_KEY}"}) as address:
        server = ["--server", f"https://{address}"]
        with running(*example("play_bot"), "alice", *server, env=env_with_key(BOT_KEY)) as output:
            assert output.readline() == "connected as alice\n"
            game = play("alice", "random", "--opening", "b2,a1", *server, env=env_with_key(ORGANIZER_KEY))
            assert game.outcome.reason == pb.END_REASON_RULES, game.outcome.message
            assert output.readline() == game.outcome.message + "\n"
