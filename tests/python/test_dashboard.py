"""Drives the dashboard in headless Chromium."""

import contextlib
import json
import re
import urllib.request

import pytest
from selenium.webdriver.common.keys import Keys

from browser import Browser
from support import REFEREE, running

AMPLE = {"moveTimeout": "600s"}
HOSTILE = "<img src=x onerror=alert(1)>"
RESULTS = "td a[href^='/games/']"


@pytest.fixture(scope="module")
def browser():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def page(browser):
    """Fails the test on any error in the console that the test has not taken."""
    yield browser
    browser.open("about:blank")
    assert browser.errors() == []


@contextlib.contextmanager
def dashboard(*flags, web="127.0.0.1:0", env=None):
    command = [REFEREE, "serve", "--listen", "127.0.0.1:0", "--web", web, "--shutdown-grace", "0", *flags]
    with running(*command, env=env) as output:
        output.readline()
        yield output.readline().split()[-1]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    config = tmp_path_factory.mktemp("site") / "bots.toml"
    command = "sh -c \"echo '<b>oops</b>' >&2; echo '<i>'\""
    config.write_text(f"[bots.{json.dumps(HOSTILE)}]\ncommand = {json.dumps(command)}")
    with dashboard("--config", config) as url:
        yield url


def call(url, method, **message):
    with urllib.request.urlopen(f"{url}/api/{method}", json.dumps(message).encode()) as response:
        return json.load(response)


class Game:
    """One between two remote players, who are this test."""

    def __init__(self, url, **request):
        self.url, self.ply = url, 0
        self.created = call(url, "CreateGame", timeControl=AMPLE, **request)
        self.id = self.created["game"]["id"]

    def play(self, *moves):
        for move in moves:
            token = self.created[f"player{self.ply % 2 + 1}Token"]
            call(self.url, "SubmitMove", gameId=self.id, seatToken=token, move=move, ply=self.ply)
            self.ply += 1


def expect_board(page, description):
    page.expect(f".stage svg[aria-label='Board. {description}']")


def start_game(page, url, rules, x, o):
    page.open(url)
    page.click("select[name=x] option", x)
    page.click("select[name=o] option", o)
    page.type("aside input[name=rules]", rules + Keys.ENTER)


def pick(page, *points):
    for point in points:
        page.click(f".target[aria-label={point}]")


def test_a_live_game_is_watched_to_its_end_and_stepped_through(page, site):
    game = Game(site)
    page.open(site)
    page.click(f".grid a[href='/games/{game.id}']")
    game.play("a1", "b1")
    expect_board(page, "X: a1. O: b1")
    page.expect(".to-move time", "9:")

    page.type("body", Keys.ARROW_LEFT)
    game.play("a2")
    page.expect_count(".moves li", 3)
    expect_board(page, "X: a1. O: none")
    page.click("[aria-label='Latest move']")
    game.play("b2", "a3")
    page.expect(".result", "player1 (X) wins")
    page.expect_count(".winning", 1)
    page.expect("aside p", "The losing move was move 2, b1")

    page.click("[aria-label='Previous move']")
    expect_board(page, "X: a2 a1. O: b2 b1")
    page.type("input[type=range]", Keys.HOME)
    expect_board(page, "X: none. O: none")


def test_a_person_plays_minimax_by_clicking_and_keeps_the_seat_across_a_reload(page, site):
    start_game(page, site, "", "me", "minimax")
    pick(page, "a1")
    expect_board(page, "X: a1. O: b2")
    page.driver.refresh()
    page.type(".target[aria-label=a2]", Keys.ENTER)
    expect_board(page, "X: a2 a1. O: a3 b2")
    pick(page, "b3")
    page.expect(".result", "minimax (O) wins: 3 in a row (a3 b2 c1)")


def test_a_lasker_morris_capture_and_a_slide_are_played_by_clicking(page, site):
    start_game(page, site, "laskermorris", "me", "me")
    pick(page, "a1", "b2", "d1", "d2", "g1", "b2")
    page.expect(".moves li", "h1 g1 b2")
    pick(page, "d2", "d3")
    expect_board(page, "X: a1 d1 g1. O: d3")
    page.expect(".seat small", "7 in hand")


def test_a_bots_name_and_output_stay_text(page, site):
    start_game(page, site, "", HOSTILE, "random")
    page.expect(".seat", HOSTILE)
    page.expect("code", "<i>")
    page.expect("pre", "<b>oops</b>")
    assert page.find("main img") == []
    page.open(site)
    page.expect("aside td a", HOSTILE)
    assert page.find("main img") == []


def test_results_are_filtered_and_paged_on_a_phone(page):
    phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": False}
    with dashboard() as url:
        for bot in ["minimax"] + ["random"] * 16:
            created = call(url, "CreateGame", player1={"bot": bot}, player2={"bot": "random"})
            urllib.request.urlopen(f"{url}/api/games/{created['game']['id']}/events").read()
        page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
        page.open(url)
        page.expect_count(RESULTS, 15)
        assert page.driver.execute_script("return document.documentElement.scrollWidth") <= 360
        page.click("button", "Older")
        page.expect_count(RESULTS, 2)
        page.type("input[name=bot]", "minimax" + Keys.ENTER)
        page.expect_count(RESULTS, 1)
        page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        page.open("about:blank")


def test_a_tournament_updates_and_links_to_its_games(page, site):
    agents = [{"name": name, "bot": "random"} for name in ["ann", "bob", "cy"]]
    created = call(site, "CreateTournament", name="Cup", agents=agents, format=2, gamesPerPair=4)
    page.open(f"{site}/tournaments/{created['tournament']['id']}")
    page.expect("p", "12 of 12 games · finished")
    page.click("[title='ann against cy']")
    page.expect_count(RESULTS, 4)


def test_a_page_says_when_it_is_offline_and_recovers_from_a_restart(page, tmp_path):
    with dashboard("--store", tmp_path / "db") as url:
        game = Game(url)
        game.play("b2")
        page.open(f"{url}/games/{game.id}")
        expect_board(page, "X: b2. O: none")
    page.expect("#connection", "Offline")
    with dashboard("--store", tmp_path / "db", web=url.removeprefix("http://")):
        game.play("a1")
        expect_board(page, "X: b2. O: a1")
        page.expect("#connection", "Live")
        page.expect_count(".moves li", 2)
        page.open("about:blank")
    # The browser itself logs each request that finds no server, and no page can prevent that.
    assert [error for error in page.errors() if not re.search(r"net::ERR_", error)] == []


def test_a_server_with_keys_asks_for_one(page):
    key = "a-spectators-long-key"
    with dashboard(env={"REFEREE_API_KEYS": f"spectator:{key}"}) as url:
        page.open(url)
        page.type("input[name=key]", key + Keys.ENTER)
        page.expect("aside td a", "minimax")
        page.open("about:blank")
    assert [error for error in page.errors() if "status of 401" not in error] == []


def test_more_tabs_than_a_browser_has_connections_all_work(page, site):
    game, first = Game(site), page.driver.current_window_handle
    for _ in range(8):
        page.open(f"{site}/games/{game.id}")
        expect_board(page, "X: none. O: none")
        page.driver.switch_to.new_window("tab")
    game.play("b2")
    for tab in set(page.driver.window_handles) - {first}:
        page.driver.switch_to.window(tab)
        page.driver.close()
    page.driver.switch_to.window(first)
    expect_board(page, "X: b2. O: none")
