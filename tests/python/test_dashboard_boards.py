"""How each game's board looks, what it shows of the last move, and the passes that are sent for a person."""

import pytest

from dashboard import LONG_TIME_CONTROL, Game, call, dashboard, expect_board, pick

FILL = "return getComputedStyle(document.querySelector(arguments[0])).fill"
POINTS = "return [...document.querySelectorAll(arguments[0])].map((it) => it.closest('[data-point]').dataset.point)"
BLACK = "rgb(28, 28, 28)"
GREEN_GAME = """
return {
  api = 1, title = "Lawn", max_plies = 1, board_style = "holes", board_colour = "#00aa00",
  side_names = { X = "Rose" }, side_colours = { X = "#ff0000", O = "#ffffff" },
  start = function() return {} end,
  moves = function() return { "a1" } end,
  play = function() end,
  result = function() return { winner = "X" } end,
  view = function() return { rows = { ".X#" }, pieces = { ["#"] = { shape = "square", colour = "#0000ff" } } } end,
}
"""


def take_seat(page, game, mark):
    token = game.created["player1Token" if mark == "X" else "player2Token"]
    page.open(f"{game.url}{game.path}#seat={mark}&token={token}")


def fill_of(page, selector):
    page.until(lambda: page.find(selector), f"no {selector}")
    return page.run(FILL, selector)


def expect_points(page, selector, points):
    page.until(lambda: sorted(page.run(POINTS, selector)) == points, f"{selector} is not on {points}")


def notations(game):
    return [move["notation"] for move in call(game.url, "GetGame", gameId=game.id)["game"].get("moves", [])]


def test_othello_has_plain_discs_and_shows_which_were_played_and_turned(page, site):
    game = Game(site, rules="othello").play("d3")
    page.open(site + game.path)
    assert fill_of(page, ".stone[data-point=d3] .disc") == BLACK
    assert page.find(".stone .sign") == []
    expect_points(page, ".played-dot", ["d3"])
    expect_points(page, ".flipped", ["d4"])

    page.open(site)
    assert fill_of(page, ".thumbnail .stone[data-point=d3] .disc") == BLACK


def test_go_has_star_points_and_shows_a_capture(page, site):
    game = Game(site, rules="go").play("a2", "a1", "b1")
    page.open(site + game.path)
    expect_points(page, ".gone.O", ["a1"])
    assert page.find(".stars")[0].get_attribute("d").count("M") == 9


def test_ultimate_shows_who_won_a_small_board(page, site):
    game = Game(site, rules="ultimate").play("b1", "d1", "c1", "g1", "a1")
    page.open(site + game.path)
    page.expect_count(".outlined", 9)
    page.expect_count(".won", 1)
    won = page.box(".won.X .cover")
    stone = page.box(".stone[data-point=b1]")
    assert won["left"] < stone["left"] < stone["right"] < won["right"]


def test_kalah_has_seeds_and_stores_and_shows_what_was_sown(page, site):
    game = Game(site, rules="kalah").play("f1")
    page.open(site + game.path)
    expect_points(page, ".store", ["a2", "h1"])
    expect_points(page, ".pit.picked", ["f1"])
    expect_points(page, ".pit.sown", ["f2", "g1", "g2", "h1"])
    assert page.texts("[data-point=g1] .label") == ["5+1"]
    assert sum(seeds.get_attribute("d").count("M") for seeds in page.find(".seeds")) == 48


@pytest.mark.parametrize(("rules", "own", "other"), [("chess", "e8", "e1"), ("kalah", "b2", "b1")])
def test_a_person_who_plays_the_far_side_has_it_at_the_bottom(page, site, rules, own, other):
    take_seat(page, Game(site, rules=rules), "O")
    assert page.box(f".point[aria-label={own}]")["y"] > page.box(f".point[aria-label={other}]")["y"]
    assert page.texts(".stage .board > text:last-of-type") == ["h"]
    assert page.box(".stage .board > text:last-of-type")["x"] < page.box(".point[aria-label=g1]")["x"]


def test_one_tap_anywhere_on_a_column_of_connect_four_drops_a_disc(page, site):
    game = Game(site, rules="connect4").play("c", "c")
    with page.on_a_phone():
        take_seat(page, game, "X")
        page.tap(".target[aria-label=c1]")
        expect_board(page, "X: c3 c1. O: c2")
        assert page.find(".move-buttons") == []
        assert page.box(".stage .backing")["width"] > 330

        letter = page.box(".stage .board > text:last-of-type")
        column = page.box(".point[aria-label=g1]")
        assert page.texts(".stage .board > text:last-of-type") == ["g"]
        assert column["left"] < letter["left"] < letter["right"] < column["right"]


def test_a_guest_with_no_key_sees_a_scripts_own_look(page, tmp_path):
    (tmp_path / "lawn.luau").write_text(GREEN_GAME)
    key = "an-organizers-key-0123456789"
    (tmp_path / "referee.toml").write_text(f'[keys.host]\nrole = "organizer"\nkey = "{key}"\n')
    with dashboard("--rules-dir", str(tmp_path), "--config", str(tmp_path / "referee.toml")) as url:
        created = call(url, "CreateGame", key, rules="lawn", timeControl=LONG_TIME_CONTROL)
        page.open(f"{url}/games/{created['game']['id']}#seat=X&token={created['player1Token']}")
        page.expect("h1", "Lawn")
        page.expect(".seat", "Rose")
        assert fill_of(page, ".style-holes .backing") == "rgb(0, 170, 0)"
        assert fill_of(page, ".stone.X .solid") == "rgb(255, 0, 0)"
        assert fill_of(page, ".stone.neutral .solid") == "rgb(0, 0, 255)"


def test_a_forced_pass_is_sent_and_explained_until_the_person_moves(page, site):
    game = Game(site, ("ann", "bob"), rules="kalah")
    take_seat(page, game, "O")
    game.play("d1")
    page.until(lambda: notations(game) == ["d1", "pass"], "no pass")
    game.ply += 1
    game.play("b1")
    page.expect(".prompt.yours", "You passed, since ann (South) earned another move. Your move.")
    pick(page, "g2")
    page.until(lambda: "passed" not in page.texts(".prompt")[0], "the pass is still explained")


def test_a_forced_pass_is_sent_from_a_tab_in_the_background(page, site):
    game = Game(site, rules="kalah")
    take_seat(page, game, "O")
    page.expect(".prompt", "to move")
    page.run("""
        Object.defineProperty(document, "hidden", { value: true, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    """)
    game.play("d1")
    page.until(lambda: notations(game) == ["d1", "pass"], "no pass")
    assert page.texts(".moves bdi") == []

    page.run('delete document.hidden; document.dispatchEvent(new Event("visibilitychange"))')
    page.expect(".prompt", "You passed, since")
