"""People who play each other, and their keys."""

from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.expected_conditions import alert_is_present

from dashboard import call, dashboard, expect_board, pick, sign_in, start_game

ORGANIZER = "an-organizers-long-key"
SPECTATOR = "a-spectators-long-key"
KEYS = {"REFEREE_API_KEYS": f"organizer:{ORGANIZER},spectator:{SPECTATOR}"}


def test_two_people_play_by_a_link_for_which_the_friend_needs_no_key(page, friend):
    with dashboard(env=KEYS) as url:
        page.open(url)
        sign_in(page, ORGANIZER)
        page.expect("#role", "organizer")
        start_game(page, url, "me", "a friend", xName="Ann", oName="Bø")
        page.expect(".prompt", "Waiting for Bø to join")
        link = page.value(".invite")
        assert "token" not in link.split("#")[0]
        page.open(url)
        page.expect(".strip a", "Bø to join")

        friend.open(link[:-1])
        friend.expect(".error", "may have been cut short")
        friend.open(link)
        friend.expect(".prompt", "Waiting for Ann to join")
        page.click(".mine a", "Waiting to start")
        friend.expect(".prompt", "Ann (X) to move")
        assert "#" not in friend.driver.current_url
        assert friend.find(".target") == []
        pick(page, "a1")
        pick(friend, "b2")
        friend.open(url)
        friend.click(".mine a", "Their move")
        expect_board(friend, "X: a1. O: b2")

        page.open(url)
        page.expect(".mine a", "Your move")
        assert page.box(".mine")["y"] < page.box(".live-card")["y"]
        friend.click("button", "Resign")
        friend.click("button", "Yes, resign as O")
        page.expect(".mine a", "Finished")
        page.driver.refresh()
        page.expect(".results td", "Ann")
        assert page.find(".mine") == []


def test_resign_asks_first(page, site):
    start_game(page, site)
    page.click("button", "Resign")
    page.click("button", "Play on")
    pick(page, "a1")
    expect_board(page, "X: a1. O: b2")
    page.type(".resign button", Keys.ENTER)
    page.type(".danger", Keys.ENTER)
    page.expect(".result", "resigned")
    assert page.run("return document.activeElement.tagName") != "BODY"


def test_a_bot_keeps_a_limit_against_a_person_who_has_none(page, site):
    for boxes, limits in [
        ({}, [{"unlimited": True}, {"moveTimeout": "5s"}]),
        ({"xSeconds": "90,5"}, [{"moveTimeout": "90.500s"}]),
    ]:
        start_game(page, site, **boxes)
        page.expect(".prompt", "Your move")
        game = call(site, "GetGame", gameId=page.driver.current_url.rpartition("/")[2])["game"]
        assert [game["player1"]["timeControl"], game["player2"]["timeControl"]][: len(limits)] == limits


def test_a_key_is_taken_in_curly_quotes_shows_its_role_and_can_be_dropped(page):
    with dashboard(env=KEYS) as url:
        page.open(url)
        for wrong, message in [("not-this-servers-key", "not one of this server's"), ("ключ", "only plain letters")]:
            sign_in(page, wrong)
            page.expect(".error", message)
            assert "Bearer" not in page.texts(".error")[0]
        sign_in(page, f" \u201c{SPECTATOR}\u201d")
        page.expect("#role", "spectator")
        page.expect(".bots a", "minimax")
        assert page.find(".new-game") == []
        page.click("button", "Sign out")
        page.expect("h1", "Sign in")

        for kept in ["a-key-that-was-revoked", "ключ"]:
            page.run("sessionStorage.setItem('key', arguments[0])", kept)
            page.driver.refresh()
            page.expect("h1", "Sign in")


def test_my_name_stays_mine_and_my_own_invitation_takes_no_seat_unasked(page, site):
    start_game(page, site, xName="Ann")
    page.expect(".prompt", "Your move")
    start_game(page, site, "a friend", "me")
    page.expect(".prompt", "Waiting for Friend to join")
    page.expect(".seats", "Ann")
    link = page.value(".invite")
    page.open(site)
    page.run("location.assign(arguments[0])", link)
    page.until(lambda: alert_is_present()(page.driver), "it did not ask")
    page.driver.switch_to.alert.dismiss()
    page.expect(".prompt", "Waiting for Friend to join")
    page.run("localStorage.removeItem('name')")


def test_a_large_board_is_one_tab_stop_in_which_the_arrows_move(page, site):
    start_game(page, site, "me", "me", "gomoku")
    page.expect_count(".point[tabindex='0']", 1)
    page.type(".point[tabindex='0']", Keys.ARROW_LEFT)
    page.driver.switch_to.active_element.send_keys(Keys.ARROW_UP, Keys.ENTER)
    expect_board(page, "X: g9. O: none")
