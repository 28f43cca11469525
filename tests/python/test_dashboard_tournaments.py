"""The pages of tournaments and matches."""

import contextlib
import shlex
import signal
import subprocess

import pytest

from dashboard import RESULTS, dashboard, shell_bot, start_tournament
from support import REFEREE, environment, running

RANDOM = f"exec {shlex.quote(str(REFEREE))} bot random"


@pytest.fixture
def live():
    """The address of a tournament that has many results a second, for longer than any test."""
    with dashboard(*shell_bot("slow", f"sleep 0.05; {RANDOM}")) as url:
        agents = {f"team {number}": "slow" for number in range(5)}
        yield url + start_tournament(url, agents, gamesPerPair=2000, concurrency=1)


def test_no_click_is_lost_while_a_tournament_updates(page, live):
    page.open(live)
    page.run(
        """window.clicks = 0;
        addEventListener("click", (event) => {
          event.preventDefault();
          window.clicks += Number(event.target.closest("a") !== null);
        });"""
    )
    for _ in range(20):
        page.slow_click(".standings tbody tr:nth-child(2) a")
    assert page.run("return window.clicks") == 20


def test_scroll_focus_and_selection_outlive_a_tournaments_updates(page, live):
    with page.on_a_phone():
        page.open(live)
        page.expect(".standings a", "team")
        page.run(
            """const first = document.querySelector(".standings a");
            first.focus();
            getSelection().selectAllChildren(first);
            document.querySelector(".scroll").scrollLeft = 120;"""
        )
        state = "return [document.activeElement, String(getSelection()), document.querySelector('.scroll').scrollLeft]"
        before = page.run(state)
        box = page.box(".groups")
        page.expect_change(".standings tbody", times=12)
        assert page.run(state) == before
        assert page.box(".groups") == box
        assert before[1].startswith("team")


def test_a_tournament_shows_who_is_level_and_shows_forfeits_and_what_decided_the_order(page):
    with dashboard(*shell_bot("broken", "exit 1")) as url:
        agents = {"ann": "minimax", "bob": "minimax", "cy": "broken"}
        page.open(url + start_tournament(url, agents, name="Cup", gamesPerPair=4) + "/")
        page.expect(".heading", "12 of 12 games")
        page.expect(".news", "No single winner")
        assert page.texts(".standings td:first-child") == ["1=", "1=", "3"]
        assert page.texts(".standings td:nth-child(8)") == ["0", "0", "8"]
        assert page.texts(".standings td:nth-child(9)") == ["", "", "points"]
        assert page.texts(".cross .turned") == page.texts(".cross td:nth-child(2)")
        assert sorted(page.texts(".cross .turned")) == ["ann", "bob", "cy"]
        page.click("[title='ann against cy']")
        page.expect_count(RESULTS, 4)
        page.click(".chip", "bot cy")
        page.expect_count(RESULTS, 8)


def test_a_waiting_tournament_says_for_whom_and_comes_before_newer_ones_which_can_all_be_reached(page):
    command = [REFEREE, "serve", "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0", "--shutdown-grace", "0"]
    with running(*command, "--max-tournaments", "99", "--bot-join-timeout", "1h") as output:
        server = output.readline().split()[2]
        url = output.readline().split()[-1]
        with running(REFEREE, "connect", "--server", server, "--name", "gone", "--secret", "s", "--", "true"):
            page.open(url)
            page.expect(".bots a", "gone")
        page.expect(".bots a", "away")
        waiting = start_tournament(url, {"Ann": "gone", "Bob": "random"}, name="Stuck")
        for number in range(30):
            start_tournament(url, {"a": "random", "b": "random"}, name=f"Cup {number}.")
        page.expect(".tournaments .list a:first-child", "Waiting for Ann")
        page.click("a", "See all")
        page.expect(".list a:first-child", "Stuck")
        page.click(".pager a", "Older")
        page.expect(".list a", "Cup 0.")
        page.driver.refresh()
        page.expect(".list a", "Cup 0.")
        page.open(url + waiting)
        page.expect(".news", "Waiting for Ann to connect")


@contextlib.contextmanager
def shown_match(*arguments):
    """Yields its page's address, and its stdout."""
    command = [REFEREE, "match", *arguments, "--timeout", "60", "--visual", "--port", "0"]
    with subprocess.Popen(
        command, env=environment(None), text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as run:
        try:
            yield run.stderr.readline().split()[-1], run.stdout
        finally:
            run.send_signal(signal.SIGINT)


def test_a_match_has_the_terminals_figures_its_commands_and_plots(page):
    bot = shlex.join([str(REFEREE), "bot", "random"])
    with shown_match("minimax", bot, "--games", "60", "--sprt", "300,305") as (url, report):
        page.open(url)
        elo = next(line for line in report if line.startswith("Elo of"))
        sprt = next(line for line in report if line.startswith("SPRT: "))
        page.expect(".heading", "finished")
        assert page.texts("#elo, #sprt") == [elo.split(": ", 1)[1].strip(), sprt.split(": ", 1)[1].strip()]
        page.expect(".contestants code", "bot random")
        assert len(page.find(".plot polyline")[1].get_attribute("points").split()) == 31
        page.click("a", "See the games")
        page.expect_count(RESULTS, 15)
        assert page.find(".new-game") == []


def test_rows_hold_still_under_the_pointer_in_a_live_tournament_of_64(page):
    with dashboard(*shell_bot("slow", f"sleep 0.02; {RANDOM}")) as url:
        agents = {f"team {number}": "slow" for number in range(64)}
        page.open(url + start_tournament(url, agents, gamesPerPair=8, concurrency=1))
        page.expect_count(".cross tbody tr", 64)
        page.run("document.querySelector('.standings a').focus({ focusVisible: true })")
        order = page.texts(".standings a bdi")
        page.expect_change(".standings tbody", times=4)
        assert page.texts(".standings a bdi") == order


def test_tables_of_three_are_ranked_by_mean_points(page, site):
    agents = {f"team {number}": "random" for number in range(5)}
    page.open(site + start_tournament(site, agents, rules="leduc", playersPerGame=3))
    page.expect(".heading", "30 of 30 games")
    page.expect(".heading", "3 players a game")
    assert page.texts(".standings th")[2] == "Mean points (95%)"
    cells = page.texts(".standings td:nth-child(3)")
    means = [float(cell.split(" ± ")[0].replace("\N{MINUS SIGN}", "-")) for cell in cells if " ± " in cell]
    assert len(means) == 5
    assert means == sorted(means, reverse=True)


def test_a_match_by_points_has_the_terminals_difference_and_its_plot(page):
    with shown_match("random", "random", "--rules", "leduc", "--games", "40", "--sprt", "0,5") as (url, report):
        page.open(url)
        difference = next(line for line in report if line.startswith("Mean difference"))
        page.expect(".heading", "finished")
        assert page.texts("#points") == [difference.split(": ", 1)[1].strip()]
        assert len(page.find(".plot polyline")[0].get_attribute("points").split()) == 20
        page.expect(".contestants", "Mean points")
