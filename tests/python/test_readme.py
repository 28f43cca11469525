import re
import shutil

from support import ROOT, run

PRINTED_ADDRESS = "127.0.0.1:50051"


def test_the_grpcurl_game_runs_as_printed(address):
    assert shutil.which("grpcurl"), "grpcurl must be on the PATH"
    section = (ROOT / "README.md").read_text(encoding="utf-8").split("\n## A game in grpcurl\n")[1].split("\n## ")[0]
    script, last_answer = re.findall(r"^```\w+\n(.*?)^```$", section, re.DOTALL | re.MULTILINE)
    assert script.count(PRINTED_ADDRESS) == 1

    output = run("sh", "-eu", stdin=script.replace(PRINTED_ADDRESS, address))

    assert '"gameFinished"' in output
    assert "".join(last_answer.split()) in "".join(output.split())
