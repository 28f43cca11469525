"""The home page: its form, its live games, and its results."""

import contextlib
import datetime

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

from dashboard import RESULTS, Game, call, dashboard, fill_in_game, start_game

FIRST_NAMES = f"{RESULTS} td:first-child bdi"


@pytest.fixture(params=["in memory", "in a store"])
def any_site(request, tmp_path):
    flags = ["--store", tmp_path / "db"] if request.param == "in a store" else []
    with dashboard(*flags) as url:
        yield url


def expect_results(page, names):
    page.until(lambda: page.texts(FIRST_NAMES) == names, f"the results are not {names}")


def test_results_are_in_order_of_their_end_with_dates_and_the_whole_row_is_a_link(page, any_site):
    games = [Game(any_site, (name, "")) for name in ["oldest", "middle", "newest"]]
    for index in [1, 2, 0]:
        games[index].resign()
    page.open(any_site)
    expect_results(page, ["oldest", "newest", "middle"])
    assert str(datetime.date.today().year) in page.texts(f"{RESULTS} time")[0]
    edge = int(page.box(RESULTS)["width"] / 2) - 2
    page.act(RESULTS, lambda row: ActionChains(page.driver).move_to_element_with_offset(row, edge, 0).click().perform())
    page.until(lambda: page.driver.current_url.endswith(games[0].path), "the row is no link")


def test_a_page_of_results_is_the_same_after_back_and_a_reload_while_more_games_end(page, any_site):
    for number in range(35):
        Game(any_site, (f"n{number}", "")).resign()
    page.open(any_site)
    page.expect_count(RESULTS, 15)
    page.click(".pager a", "Older")
    expect_results(page, [f"n{number}" for number in range(19, 4, -1)])
    page.click(".pager a", "Older")
    third = ["n4", "n3", "n2", "n1", "n0"]
    expect_results(page, third)
    Game(any_site, ("late", "")).resign()
    page.click(RESULTS, "n2")
    page.expect(".result")
    for step in [page.driver.back, page.driver.refresh]:
        step()
        expect_results(page, third)
        page.expect(".pager", "Page 3")
    page.click(".pager a", "Newer")
    page.expect(FIRST_NAMES, "n19")
    page.click(".pager a", "Newer")
    page.expect(FIRST_NAMES, "late")


def test_the_filter_finds_any_name_in_any_case_and_its_boxes_follow_the_address(page, any_site):
    for name, rules in [("Émile", "gomoku:size=9"), ("émile", "tictactoe"), ("Zoe", "gomoku")]:
        Game(any_site, (name, ""), rules=rules).resign()
    Game(any_site, ("Zoe", ""))
    page.open(any_site)
    page.expect_count(RESULTS, 3)
    page.fill(".filter [name=name]", "ÉMILE " + Keys.ENTER)
    expect_results(page, ["émile", "Émile"])
    page.expect(".strip", "No game in play matches")
    page.fill(".filter [name=name]", "")
    page.click(".filter [name=rules] option", "Gomoku")
    page.click(".filter button")
    expect_results(page, ["Zoe", "Émile"])
    page.open(any_site + "/?rules=checkers")
    page.expect(".results-card .error", "no game named")

    for boxes, names in [(["", "gomoku"], ["Zoe", "Émile"]), (["ÉMILE", ""], ["émile", "Émile"])]:
        page.driver.back()
        expect_results(page, names)
        assert [page.value(f".filter [name={box}]") for box in ["name", "rules"]] == boxes


def test_search_finds_part_of_a_name_and_offers_the_other_matches(page, any_site):
    # "ann" is too old for the page to have seen, and "Joanna" is no bot of the server's.
    for name in ["ann", *["other"] * 15, "Joanna", "Ánnika"]:
        Game(any_site, (name, "")).resign()
    call(any_site, "CreateGame", player1={"bot": "minimax"}, player2={"bot": "random"})
    page.open(any_site)
    page.expect(FIRST_NAMES, "minimax")
    page.fill(".filter [name=name]", "NIMA" + Keys.ENTER)
    expect_results(page, ["minimax"])
    page.fill(".filter [name=name]", "aNn" + Keys.ENTER)
    expect_results(page, ["Ánnika"])
    assert page.texts(".matches a") == ["Ánnika", "Joanna", "exactly “aNn”"]
    page.click(".matches a", "Joanna")
    expect_results(page, ["Joanna"])
    page.driver.refresh()
    page.expect(".matches [aria-current]", "Joanna")
    assert page.value(".filter [name=name]") == "aNn"
    page.click(".matches a", "exactly")
    expect_results(page, ["ann"])


def test_a_tap_on_a_bot_opens_its_page_where_a_person_can_play_it(page, site):
    call(site, "CreateGame", player1={"bot": "random"}, player2={"bot": "minimax"})
    with page.on_a_phone():
        for link in [".results .to-bot", ".bots a[href='/bots/random']"]:
            page.open(site)
            page.act(link, lambda element: page.run("arguments[0].scrollIntoView({ block: 'center' })", element))
            page.tap(link)
            page.expect("h1", "random")
        page.expect_count(RESULTS, 1)
        page.click("button", "Start game")
        page.expect(".seats", "random")


def test_nothing_moves_as_games_come_and_go(page, site):
    card_boxes = "return [...document.querySelectorAll('.card')].map((card) => card.getBoundingClientRect().toJSON())"
    for device in [page.on_a_phone(), contextlib.nullcontext()]:
        with device:
            page.open(site)
            page.expect(".strip", "No game")
            before = page.run(card_boxes)
            games = [Game(site, rules=rules) for rules in ["gomoku", "tictactoe", "laskermorris"] * 4]
            page.expect_count(".strip a", 12)
            assert page.run(card_boxes) == before
            hrefs = [card.get_attribute("href") for card in page.find(".strip a")]
            next(game for game in games if hrefs[0].endswith(game.path)).resign()
            page.expect_count(".strip a", 11)
            assert [card.get_attribute("href") for card in page.find(".strip a")][1:] == hrefs[1:11]
            for game in games:
                game.resign()
            page.expect(".strip", "No game")
            assert page.run(card_boxes) == before


def test_results_hold_still_under_the_pointer_and_what_is_typed_stays(page, site):
    first = Game(site, ("first", "")).resign()
    page.open(site)
    page.type(".filter [name=name]", "half a na")
    Game(site, ("second", "")).resign()
    expect_results(page, ["second", "first"])
    assert page.value(".filter [name=name]") == "half a na"

    page.act(RESULTS, lambda row: ActionChains(page.driver).click_and_hold(row).perform(), "first")
    Game(site, ("third", "")).resign()
    ActionChains(page.driver).pause(0.5).release().perform()
    page.until(lambda: page.driver.current_url.endswith(first.path), "the click was lost")


def test_the_form_is_near_the_top_of_a_phone_with_its_errors_and_the_rules_parameters(page, site):
    with page.on_a_phone():
        fill_in_game(page, site, rules="gomoku", size="99")
        page.click("button", "Start game")
        page.expect(".new-game .error", "Size must be")
        assert page.box(".new-game .error")["bottom"] < 600
        start_game(page, site, "me", "me", "mnk", width="5", height="4")
        page.expect("h1", ", width 5, height 4")
        fill_in_game(page, site, rules="gomoku")
        page.click("select[name=exact] option", "yes")
        page.click("button", "Start game")
        page.expect("h1", "Gomoku, exact")
    assert len(call(site, "ListGames")["games"]) == 2
