"""Chess and Go: pieces that move, column letters of a game's own, starting positions, and evaluations."""

import subprocess
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

from dashboard import LONG_TIME_CONTROL, RESULTS, call, expect_board, fill_in_game, pick
from support import REFEREE, environment

PROMOTION = "8/4P3/8/8/8/8/k6p/4K3 w - - 0 50"
BLACK_TO_MOVE = "6k1/8/8/8/8/8/r4PPP/6K1 b - - 0 30"

# The brightness, from 0 to 255, with which the piece on a point is filled.
BRIGHTNESS = """
const shape = document.querySelector(`.stone[data-point=${arguments[0]}] > *`);
return Number(getComputedStyle(shape).fill.match(/\\d+/g)[1]);
"""
# The points whose centres lie in the mark of the last move.
MARKED = """
const marked = document.querySelector(".stage .marked");
const isMarked = (point) => {
  const { e, f } = point.transform.baseVal[0].matrix;
  return marked.isPointInFill(new DOMPoint(e, f));
};
return [...document.querySelectorAll(".point")].filter(isMarked).map((point) => point.ariaLabel).sort();
"""


class RemoteGame:
    """A game between two remote players, of which either may move first."""

    def __init__(self, url, rules, **request):
        self.url = url
        created = call(url, "CreateGame", **{"rules": rules, "timeControl": LONG_TIME_CONTROL, **request})
        self.tokens = {"X": created["player1Token"], "O": created["player2Token"]}
        self.id = created["game"]["id"]
        self.page = f"{url}/games/{self.id}"

    def seat(self, mark):
        return f"{self.page}#seat={mark}&token={self.tokens[mark]}"

    def play(self, mark, move, **message):
        call(self.url, "SubmitMove", gameId=self.id, seatToken=self.tokens[mark], move=move, **message)


@pytest.fixture(params=["desktop", "phone"])
def press(request, page):
    """Clicks on a desktop, or taps on a phone, on which the last page must fit."""
    if request.param == "desktop":
        yield page.click
        return
    with page.on_a_phone():
        yield page.tap
        assert page.run("return document.documentElement.scrollWidth") <= 390


def target(point):
    return f".target[aria-label={point}]"


def expect_moves(page, moves):
    page.until(lambda: page.texts(".moves bdi") == moves, f"the moves are not {moves}")


def expect_white_and_black(page, white, black):
    page.until(lambda: page.find(f".stone[data-point={white}]"), "no board")
    assert page.run(BRIGHTNESS, white) > 220
    assert page.run(BRIGHTNESS, black) < 50


def press_keys(page, *keys):
    ActionChains(page.driver).send_keys(*keys).perform()


def test_a_person_moves_a_piece_and_promotes_a_pawn(page, site, press):
    game = RemoteGame(site, "chess", startPosition=PROMOTION)
    page.open(game.seat("X"))
    expect_white_and_black(page, "e1", "a2")

    # A click on another piece picks that one instead.
    press(target("e1"))
    page.expect(target("d1"))
    press(".point[aria-label=e7]")
    press(target("e8"))
    page.expect_count(".move-buttons button", 4)
    assert page.texts(".move-buttons button") == ["♗", "♘", "♕", "♖"]
    expect_board(page, "P: e8. k: a2. p: h2. K: e1")
    press(".move-buttons [aria-label=e7e8n]")
    expect_moves(page, ["e7e8n"])
    expect_board(page, "N: e8. k: a2. p: h2. K: e1")
    assert page.run(MARKED) == ["e7", "e8"]


def test_a_person_castles_and_captures_en_passant(page, site):
    game = RemoteGame(site, "chess", startPosition="4k3/3p4/8/4P3/8/8/8/4K2R w K - 0 1")
    page.open(game.seat("X"))
    pick(page, "e1", "g1")
    expect_moves(page, ["e1g1"])
    game.play("O", "d7d5")
    pick(page, "e5", "d6")
    expect_board(page, "k: e8. P: d6. R: f1. K: g1")


def test_chess_is_played_by_keyboard(page, site):
    game = RemoteGame(site, "chess", startPosition=PROMOTION)
    page.open(game.seat("X"))
    page.until(lambda: page.find(".target"), "no turn")
    page.run("document.querySelector('.point[tabindex=\"0\"]').focus()")
    press_keys(page, *[Keys.UP] * 7, Keys.DOWN, Keys.ENTER, Keys.UP, Keys.ENTER)
    page.expect_count(".move-buttons button", 4)
    press_keys(page, Keys.TAB * 3, Keys.ENTER)
    expect_moves(page, ["e7e8q"])


def test_a_person_plays_go_beyond_column_h_and_passes(page, site, press):
    game = RemoteGame(site, "go:size=9")
    page.open(game.seat("X"))
    press(target("j9"))
    # On a phone the points are so small that a move must be confirmed.
    if press == page.tap:
        page.expect(".prompt button", "Play j9")
        press(target("j9"))
    expect_moves(page, ["j9"])
    assert "".join(page.texts(".stage .board > text")) == "987654321abcdefghj"
    assert page.box(".stone[data-point=j9]")["x"] > page.box(".point[aria-label=h9]")["right"]

    game.play("O", "j1")
    expect_board(page, "X: j9. O: j1")
    expect_white_and_black(page, "j1", "j9")
    assert page.run(MARKED) == ["j1"]
    page.expect(".prompt button", "pass")
    press(".prompt button")
    expect_moves(page, ["j9", "j1", "pass"])
    game.play("O", "pass")
    page.expect(".result", "White leads by 7.5")


def test_go_is_started_from_the_form_and_played_by_keyboard(page, site):
    fill_in_game(page, site, "me", "me")
    page.click(".new-game select[name=rules] option[value=go]")
    page.click("button", "Start game")
    page.expect(target("j9"))
    page.run("document.querySelector('.point[aria-label=h4]').focus()")
    press_keys(page, Keys.RIGHT, Keys.ENTER)
    expect_moves(page, ["j4"])


def test_evaluations_appear_once_a_game_from_a_position_has_ended(page, site):
    game = RemoteGame(site, "chess", startPosition=BLACK_TO_MOVE)
    page.open(game.page)
    page.expect(".seat.to-move", "Black")
    game.play("O", "g8g7", evaluation={"centipawns": 546, "depth": 12})
    game.play("X", "g1h1", evaluation={"centipawns": -5})
    game.play("O", "g7g6", evaluation={"depth": 3})
    game.play("X", "h1g1", evaluation={"mate": -1, "depth": 2})
    expect_moves(page, ["g8g7", "g1h1", "g7g6", "h1g1"])
    assert [mark.accessible_name for mark in page.find(".moves .mark")] == ["Black", "White", "Black", "White"]
    assert page.find(".evaluation") == []

    game.play("O", "a2a1", evaluation={"mate": 1})
    shown = ["+5.46/12", "\N{MINUS SIGN}0.05", "depth 3", "#\N{MINUS SIGN}1/2", "#1"]
    page.until(lambda: page.texts(".evaluation") == shown, "a live viewer has no evaluations")
    page.driver.refresh()
    page.until(lambda: page.texts(".evaluation") == shown, "a later viewer has no evaluations")


def test_a_draw_on_time_shows_whose_time_ran_out(page, site):
    position = "4k3/8/8/8/8/8/8/R3K3 w - - 0 1"
    game = RemoteGame(site, "chess", startPosition=position, timeControl={"initial": "0.5s"})
    page.open(game.page)
    page.expect(".result", "a draw, since")
    assert page.texts(".seat time") == ["0.0 s", "0.5 s"]
    page.open(site)
    page.expect(RESULTS, "½")
    page.expect(RESULTS, "out of time")


def test_thumbnails_have_white_and_black_pieces(page, site):
    RemoteGame(site, "chess")
    RemoteGame(site, "go:size=9", opening=["j9", "j5"])
    page.open(site)
    expect_white_and_black(page, "e1", "e8")
    expect_white_and_black(page, "j5", "j9")


@pytest.mark.parametrize(
    ("rules", "opening", "white", "black", "letters"),
    [("chess", "e2e4 e7e5", "e4", "e5", "abcdefgh"), ("go:size=9", "j9 j1", "j1", "j9", "abcdefghj")],
)
@pytest.mark.usefixtures("as_installed")
def test_a_report_replays_the_game(page, rules, opening, white, black, letters):
    Path("book.txt").write_text(opening)
    settings = f'rules = "{rules}"\nformat = "round-robin"\nopenings = "book.txt"\ntimeout = 60\n'
    Path("cup.toml").write_text(settings + '[agents]\none = "random"\ntwo = "random"\n')
    command = [REFEREE, "tournament", "cup.toml", "--report", "out"]
    subprocess.run(command, env=environment({}), check=True, capture_output=True)

    page.open(Path("out/one/index.html").resolve().as_uri())
    page.click("summary", "as X")
    for name in ("First move", "Next move", "Next move"):
        page.click(f"details[open] [aria-label='{name}']")
    page.expect("details[open] .replay p", "Move 2 of")
    expect_white_and_black(page, white, black)
    assert "".join(page.texts(".board > text")).endswith(f"1{letters}")
