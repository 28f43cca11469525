"""A tournament's report, opened from its files."""

import shutil
import subprocess

from dashboard import expect_board
from support import EXAMPLES, REFEREE, environment

COURSE = """
game = "tictactoe"
format = "round-robin"
sandbox = false
timeout = 60
[submissions]
dir = "subs"
command = "python3 player.py"
"""


def test_a_teams_page_counts_its_own_games_and_tied_bots_have_their_own_headings(page, tmp_path):
    names = [f"The Very Long Name Of Team {number}" for number in range(3)]
    agents = "".join(f'"{name}" = "minimax"\n' for name in names)
    (tmp_path / "cup.toml").write_text(f'game = "tictactoe"\nformat = "round-robin"\ntimeout = 60\n[agents]\n{agents}')
    command = [REFEREE, "tournament", "cup.toml", "--report", "out"]
    subprocess.run(command, cwd=tmp_path, env=environment({}), check=True, capture_output=True)
    page.open((tmp_path / "out/index.html").as_uri())
    page.expect("p.quiet", " · 6 games")
    assert sorted(page.texts(".turned")) == names
    assert page.cut_off(".turned bdi") == []
    page.open((tmp_path / "out" / names[0] / "index.html").as_uri())
    page.expect("p.quiet", " · 4 games")
    assert "tictactoe" not in page.texts("p.quiet")[0]


def test_a_replay_works_from_a_file_that_was_sent_alone(page, tmp_path):
    (tmp_path / "course.toml").write_text(COURSE)
    for team in ["Zoë #1", "noisy"]:
        (tmp_path / "subs" / team).mkdir(parents=True)
    shutil.copy(EXAMPLES / "starter_bot.py", tmp_path / "subs/Zoë #1/player.py")
    noisy = "import sys; print('</script><b id=x>', file=sys.stderr); print('b2\\nb2', flush=True); sys.stdin.read()"
    (tmp_path / "subs/noisy/player.py").write_text(noisy)
    command = [REFEREE, "tournament", "course.toml", "--report", "out"]
    subprocess.run(command, cwd=tmp_path, env=environment({}), check=True, capture_output=True)

    page.open((tmp_path / "out/index.html").as_uri())
    page.expect(".verdict", "Winner: Zoë #1")

    page.open((tmp_path / "out/noisy/index.html").rename(tmp_path / "sent.html").as_uri())
    page.click("summary", "as X against")
    page.expect("details[open] pre", "</script><b id=x>")
    page.click("details[open] [aria-label='First move']")
    expect_board(page, "X: none. O: none")
    page.click("details[open] [aria-label='Next move']")
    expect_board(page, "X: b2. O: none")
    assert page.find("#x") == []
