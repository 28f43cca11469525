"""Scripted games, played by clicking."""

import pytest

from dashboard import dashboard, expect_board, pick, start_game

# Each side slides its stone a step. At the end of its row it also says what the stone becomes.
RACE = """
return {
  api = 1, description = "<b>The first to choose wins.</b>", max_plies = 9,
  start = function() return {} end,
  moves = function(state) return state.ready and { "b1-c1=<i>", "b1-c1=k" } or { "a1-b1", "wait 10", "wait 9" } end,
  play = function(state, side, move) state.ready, state.chosen = true, move:match("=(.*)"); return "again" end,
  result = function(state) return state.chosen and { winner = "X", why = state.chosen } end,
  view = function(state)
    return { rows = { state.ready and ".X." or "X.." }, labels = { c1 = "<i>" }, lines = { { "a1", "c1" } } }
  end,
}
"""


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")
    (folder / "race.luau").write_text(RACE)
    (folder / "blind.luau").write_text(RACE.replace('{ state.ready and ".X." or "X.." }, labels', "{} } --"))
    with dashboard("--rules-dir", str(folder)) as url:
        yield url


def test_othello_shows_its_score_and_takes_a_click(page, site):
    start_game(page, site, "me", "me", "othello")
    page.expect_count(".target", 4)
    pick(page, "d3")
    expect_board(page, "X: d5 d4 e4 d3. O: e5")
    page.expect(".seat small", "score 4")


def test_kalah_is_played_by_its_labels_and_a_pass_is_sent(page, site):
    start_game(page, site, "me", "me", "kalah")
    page.expect_count(".label", 14)
    pick(page, "d1")
    page.expect(".moves", "pass")
    page.expect_count(".target", 5)


def test_moves_with_the_same_clicks_become_buttons_and_a_scripts_text_stays_text(page, scripted):
    start_game(page, scripted, "me", "random", "race")
    page.until(lambda: page.texts(".move-buttons button") == ["wait 9", "wait 10"], "no buttons")
    page.expect_count(".line", 1)
    pick(page, "a1", "b1")
    page.expect(".moves", "pass")
    pick(page, "b1", "c1")
    page.click(".move-buttons button", "b1-c1=<i>")
    page.expect(".result", "wins: <i>")
    page.expect(".label", "<i>")


def test_a_game_with_no_board_is_played_by_buttons(page, scripted):
    start_game(page, scripted, "me", "random", "blind")
    page.click(".move-buttons button", "a1-b1")
    page.click(".move-buttons button", "b1-c1=k")
    page.expect(".result", "wins: k")
