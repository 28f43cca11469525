"""Watching a game: playback, plots, stderr beside its move, links and downloads, in headless Chromium."""

import json

from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

from dashboard import (
    LONG_TIME_CONTROL,
    Game,
    call,
    dashboard,
    expect_board,
    pick,
    scattered_moves,
    shell_bot,
    start_game,
)

MINUS = "\N{MINUS SIGN}"
WON_BY_X = ["a1", "b1", "a2", "b2", "a3"]

# Takes over the timers that repeat, so that a test runs them when it likes.
HOLD_TIMERS = """
window.timers = new Map();
let last = 1e6;
window.setInterval = (run, period) => (timers.set(++last, { run, period }), last);
window.clearInterval = (id) => timers.delete(id);
"""


def periods(page):
    return page.run("return [...timers.values()].map(({ period }) => period)")


def tick(page, times=1):
    page.run("for (let n = 0; n < arguments[0]; n++) for (const { run } of timers.values()) run()", times)


def press_space(page):
    ActionChains(page.driver).send_keys(Keys.SPACE).perform()


def expect_texts(page, selector, texts):
    page.until(lambda: page.texts(selector) == texts, f"{selector} is not {texts}")


def expect_move(page, number):
    expect_texts(page, ".moves [aria-current] small:first-child", [f"{number}."] if number else [])


def curves(page, kind):
    """Each side's points, in percent of the plot from its top left."""
    lines = [line.get_attribute("points").split() for line in page.find(f"[data-kind={kind}] .curve")]
    return [[tuple(map(float, point.split(","))) for point in line[1:]] for line in lines]


def click_plot(page, kind, fraction):
    def click(plot):
        page.run("arguments[0].scrollIntoView({ block: 'center' })", plot)
        axis = page.box(f"[data-kind={kind}] .plot > line")
        point = {"x": axis["x"] + fraction * axis["width"], "y": axis["y"] - 10, "button": "left", "clickCount": 1}
        for step in ["mousePressed", "mouseReleased"]:
            page.devtools("Input.dispatchMouseEvent", type=step, **point)

    page.act(f"[data-kind={kind}] .plot-area", click)


def bots_game(url, rules, x="random", o="random", **request):
    players = {"player1": {"bot": x}, "player2": {"bot": o}}
    return call(url, "CreateGame", rules=rules, timeControl=LONG_TIME_CONTROL, **players, **request)["game"]["id"]


def test_a_finished_game_plays_from_its_start_to_its_end(page, site):
    page.open(site + Game(site).play(*WON_BY_X).path + "?ply=0")
    page.expect(".result")
    page.click(".play", "Play")
    page.expect(".play", "Replay")
    expect_move(page, 5)


def test_space_plays_and_pauses_at_the_chosen_speed(page, site):
    page.open(site + Game(site).play(*WON_BY_X).path)
    page.expect(".play", "Replay")
    page.run(HOLD_TIMERS)
    press_space(page)
    expect_board(page, "X: none. O: none")
    page.expect(".play", "Pause")
    assert periods(page) == [500]
    tick(page, 2)
    expect_board(page, "X: a1. O: b1")

    press_space(page)
    page.expect(".play", "Play")
    assert periods(page) == []
    press_space(page)
    page.click("[name=speed] option", "10 moves/s")
    assert periods(page) == [100]
    tick(page)
    expect_move(page, 3)

    # A step by hand pauses, and Space plays on from there although the button has the focus.
    page.click("[aria-label='Previous move']")
    assert periods(page) == []
    press_space(page)
    assert periods(page) == [100]
    expect_move(page, 2)
    press_space(page)
    assert periods(page) == []

    page.type("input[type=range]", Keys.SPACE)
    tick(page, 9)
    page.expect(".play", "Replay")
    assert periods(page) == []
    page.driver.refresh()
    assert page.value("[name=speed]") == "10"


def test_a_spectator_pauses_a_running_game_and_catches_up(page, site):
    game = Game(site).play("a1")
    page.open(site + game.path)
    expect_move(page, 1)
    page.click(".play", "Pause")
    game.play("b1", "a2")
    page.expect_count(".moves li", 3)
    expect_move(page, 1)
    page.click(".play", "Play")
    expect_move(page, 3)
    game.play("b2")
    expect_move(page, 4)
    page.expect(".play", "Pause")


def test_space_is_left_to_the_board_and_to_text_fields(page, site):
    start_game(page, site, "me", "me")
    pick(page, "a1")
    expect_move(page, 1)
    press_space(page)
    page.type(".target[aria-label=b1]", Keys.SPACE)
    expect_move(page, 2)
    page.expect(".play[aria-disabled=true]")

    with dashboard("--public", env={"REFEREE_API_KEYS": "organizer:the-organizers-long-key"}) as url:
        game = bots_game(url, "tictactoe", key="the-organizers-long-key")
        page.open(f"{url}/games/{game}")
        page.expect(".play", "Replay")
        page.click("header button", "Sign in")
        page.type("input[name=key]", "a b")
        assert page.value("input[name=key]") == "a b"
        assert page.texts(".play") == ["Replay"]


def test_evaluations_are_plotted_for_white_with_mates_at_the_edge(page, site):
    game = Game(site, ("ann", "bob"), rules="chess")
    page.open(site + game.path)
    evaluations = [{"centipawns": -50}, {"centipawns": 150}, {"mate": -1}, {"mate": 1}]
    for ply, (move, evaluation) in enumerate(zip(["f2f3", "e7e5", "g2g4", "d8h4"], evaluations, strict=True)):
        token = game.created[f"player{ply % 2 + 1}Token"]
        call(site, "SubmitMove", gameId=game.id, seatToken=token, move=move, evaluation=evaluation)
    page.expect("[data-kind=evaluation] h2", "Evaluation, for White")
    assert page.texts(".prompt p, .result") == ["bob (Black) wins: checkmate"] * 2
    assert page.texts("[data-kind=evaluation] .level-label") == [f"{MINUS}2", "0", "+2"]
    assert curves(page, "evaluation") == [[(25, 62.5), (75, 100)], [(50, 87.5), (100, 100)]]
    assert page.texts("[data-kind=evaluation] li > b") == [f"#{MINUS}1", f"#{MINUS}1"]
    assert [[x for x, _ in line] for line in curves(page, "time")] == [[25, 75], [50, 100]]

    click_plot(page, "evaluation", 0.52)
    expect_move(page, 2)
    assert page.texts("[data-kind=evaluation] li > b") == [f"{MINUS}0.50", f"{MINUS}1.50"]
    assert {cursor.get_attribute("x1") for cursor in page.find(".cursor")} == {"50"}


def test_scores_are_plotted_and_a_tap_goes_to_a_move(page, site):
    with page.on_a_phone():
        page.open(f"{site}/games/{bots_game(site, 'othello')}")
        page.expect(".result")
        last = page.texts("[data-kind=score] li > b")
        assert page.texts(".seat small b") == [f"score {score}" for score in last]
        page.run("document.querySelector('[data-kind=score]').scrollIntoView()")
        page.tap("[data-kind=score] .plot > line.zero")
        page.expect(".prompt.past")
        moves = len(page.find(".moves li"))
        assert abs(int(page.value("input[type=range]")) - moves / 2) <= 1
        page.click("[aria-label='First move']")
        expect_texts(page, "[data-kind=score] li > b", ["2", "2"])


def test_a_long_game_draws_few_rows_and_points_and_all_its_moves_can_be_reached(page, site):
    game = bots_game(site, "go:size=25", seed=1)
    page.open(f"{site}/games/{game}")
    page.expect(".result")
    moves = [move["notation"] for move in call(site, "GetGame", gameId=game)["game"]["moves"]]
    assert len(moves) > 820
    assert page.texts("h1") == ["Go, size 25"]
    expect_move(page, len(moves))
    assert len(page.find(".moves li")) <= 200
    assert all(len(line) <= 402 for line in curves(page, "time"))

    page.run(
        "const list = document.querySelector('.moves'); list.scrollTop = list.scrollHeight * arguments[0]",
        300 / len(moves),
    )
    page.click(".moves [aria-posinset='303'] button")
    expect_move(page, 303)
    assert page.texts(".moves [aria-current] bdi") == [moves[302]]
    for key, selector in [(Keys.HOME, "li:first-child"), (Keys.END, "[aria-current]")]:
        page.type("body", key)
        expect_move(page, len(moves) if key == Keys.END else 0)
        box = page.box(".moves")
        assert box["top"] - 1 <= page.box(f".moves {selector}")["top"] < box["bottom"]


def test_stderr_is_shown_beside_the_move_during_which_it_was_written(page):
    script = "read side; read move; echo 'réfléchi ♞' >&2; echo b1; read move; echo b2; "
    script += "read move; echo '<b>lost' >&2; exit 1"
    with dashboard(*shell_bot("talker", script)) as url:
        start_game(page, url, "me", "talker")
        pick(page, "a1", "a2", "c3")
        page.expect(".move-stderr small", "in its last turn, which ended with no move")
        assert page.texts(".move-stderr pre") == ["<b>lost"]
        assert page.texts(".moves samp") == ["", "réfléchi ♞", "", "", ""]
        page.click(".moves button", "b1")
        page.expect(".move-stderr small", "talker during move 2")
        assert page.texts(".move-stderr pre") == ["réfléchi ♞"]
        page.click(".moves button", "b2")
        page.expect(".move-stderr", "No stderr was kept for this move.")
        assert page.texts(".verdict pre") == ["réfléchi ♞\n<b>lost\n"]

        # The game's file gets passed on, so it has no stderr.
        record = page.run("return fetch(location.pathname.replace('/games/', '/page/record/')).then((r) => r.text())")
        assert "talker" in record
        assert "<b>lost" not in record


def test_a_bots_name_links_to_its_page_on_the_ladder_or_on_the_server(page, tmp_path):
    config = tmp_path / "referee.toml"
    config.write_text(
        '[ladders.main]\nrules = "tictactoe"\ntimeout = "60s"\npause = "1h"\nbots = ["random", "minimax"]\n'
    )
    with dashboard("--config", config) as url:
        page.until(lambda: call(url, "GetLadder", name="main")["ladder"].get("gamesPlayed") == "2", "no pairing")
        standings = call(url, "GetLadder", name="main")["ladder"]["standings"]
        page.open(f"{url}/games/{call(url, 'ListGames')['games'][0]['id']}")
        page.expect_count(".seat .rating", 2)
        shown = dict(zip(page.texts(".seat a"), page.texts(".seat .rating"), strict=True))
        assert shown == {standing["bot"]: str(round(standing["rating"])) for standing in standings}
        page.click(".seat a", "minimax")
        page.until(lambda: page.driver.current_url == f"{url}/ladders/main/bots/minimax", "not the bot's page")

        start_game(page, url, "me", "random")
        page.expect(".seat a", "random")
        assert page.texts(".seat a, .seat .rating") == ["random"]
        page.click(".seat a")
        page.until(lambda: page.driver.current_url == f"{url}/bots/random", "not the bot's page")


def test_a_game_is_downloaded_in_its_own_format(page, site, tmp_path):
    def download(game, ending):
        page.open(site + game.path)
        page.click("button", "Download")
        file = tmp_path / f"{game.id}.{ending}"
        page.until(lambda: file.exists() and file.stat().st_size, f"no {file.name}")
        return file.read_text()

    page.devtools("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))
    assert "Qh4#" in download(Game(site, rules="chess").play("f2f3", "e7e5", "g2g4", "d8h4"), "pgn")
    assert ";B[ao]" in download(Game(site, rules="gomoku").play(*scattered_moves(2)).resign(), "sgf")
    saved = json.loads(download(Game(site).play(*WON_BY_X), "json"))
    assert [move["notation"] for move in saved["moves"]] == WON_BY_X


def test_the_page_has_a_persons_words(page, site):
    page.open(site + Game(site, rules="laskermorris", timeControl={"initial": "300s", "increment": "0.5s"}).path)
    page.expect(".limits", "5 min each, plus 0.5 s a move")
    assert page.texts("h1") == ["Lasker Morris"]
    for kind in ["game", "tournament"]:
        page.open(f"{site}/{kind}s/{'0' * 32}")
        page.expect(".error", f"There is no such {kind}. The link may be cut short")
