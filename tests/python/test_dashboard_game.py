"""The page of one game, in headless Chromium."""

from selenium.webdriver.common.keys import Keys

from dashboard import Game, dashboard, expect_board, pick, scattered_moves, shell_bot, start_game

HOSTILE = "<img src:x onerror:alert(1)>"
FOCUSED = "return document.activeElement.ariaLabel ?? document.activeElement.tagName"


def test_a_live_game_is_watched_to_its_end_and_stepped_through(page, site):
    game = Game(site)
    page.open(site)
    page.click(f".strip a[href='{game.path}']")
    game.play("a1", "b1")
    expect_board(page, "X: a1. O: b1")

    page.type("body", Keys.ARROW_LEFT)
    game.play("a2")
    page.expect(".prompt", "An earlier position: move 1 of 3")
    expect_board(page, "X: a1. O: none")
    page.click("button", "Show the latest")
    game.play("b2", "a3")
    page.expect(".result", "player1 (X) wins")
    page.expect_count(".winning", 1)
    page.expect("aside p", "The losing move was move 2, b1")

    page.click("[aria-label='Previous move']")
    expect_board(page, "X: a2 a1. O: b2 b1")
    page.type("input[type=range]", Keys.HOME)
    expect_board(page, "X: none. O: none")


def test_the_address_holds_the_ply_and_may_end_in_a_slash(page, site):
    game = Game(site).play("a1", "b1", "a2")
    page.open(f"{site}{game.path}/")
    page.click(".moves button", "b1")
    page.until(lambda: page.driver.current_url.endswith("?ply=2"), "no ply in the address")
    page.driver.refresh()
    expect_board(page, "X: a1. O: b1")
    page.click("[aria-label='Latest move']")
    page.until(lambda: "ply" not in page.driver.current_url, "a ply is in the address")


def test_a_person_plays_by_keyboard_and_keeps_the_focus_and_the_seat(page, site):
    start_game(page, site)
    pick(page, "a1")
    expect_board(page, "X: a1. O: b2")
    page.driver.refresh()
    page.type(".target[aria-label=a2]", Keys.ENTER)
    expect_board(page, "X: a2 a1. O: a3 b2")
    assert page.run(FOCUSED) == "a2"
    page.type(".target[aria-label=b3]", Keys.SPACE)
    page.expect(".result", "minimax (O) wins: 3 in a row (a3 b2 c1)")
    assert page.run(FOCUSED) == "b3"


def test_the_move_list_follows_only_a_reader_who_is_at_its_end(page, site):
    moves = scattered_moves(44)
    game = Game(site, rules="gomoku").play(*moves[:40])
    page.open(site + game.path)
    page.expect_count(".moves li", 40)
    game.play(moves[40])
    below = (
        "const list = document.querySelector('.moves'); return list.scrollHeight - list.scrollTop - list.clientHeight"
    )
    page.expect_count(".moves li", 41)
    assert page.run(below) < 2

    page.run("document.querySelector('.moves').scrollTop = 100; document.querySelectorAll('.moves button')[5].focus()")
    page.run("getSelection().selectAllChildren(document.querySelector('.seat bdi'))")
    focused = page.driver.switch_to.active_element
    board = page.box(".stage")
    game.play(*moves[41:]).resign()
    page.expect(".result")
    assert page.run("return [document.querySelector('.moves').scrollTop, String(getSelection())]") == [100, "player1"]
    assert page.driver.switch_to.active_element == focused
    assert page.box(".stage") == board


def test_the_clock_shows_the_limit_that_ends_the_turn(page, site):
    for control, figure, note in [
        ({"initial": "3000s", "moveTimeout": "130s"}, ("2:0", "1:"), ("49:", "50:00")),
        ({"initial": "130s", "moveTimeout": "3000s"}, ("2:0", "1:"), ("130 s each",)),
    ]:
        page.open(site + Game(site, timeControl=control).path)
        page.expect_change(".to-move time")
        assert page.texts(".to-move time")[0].startswith(figure)
        assert any(text.startswith(note) for text in page.texts(".to-move small, .limits"))


def test_lasker_morris_says_when_to_capture_and_shows_the_half_made_move(page, site):
    start_game(page, site, "me", "me", "laskermorris")
    pick(page, "a1", "b2", "d1", "d2", "g1")
    page.expect(".prompt", "Pick a stone to capture")
    page.expect(".stone.X.tentative[data-point=g1]")
    pick(page, "b2")
    page.expect(".moves li", "h1 g1 b2")
    pick(page, "d2")
    page.expect(".prompt", "Pick the point to move it to")
    pick(page, "d3")
    expect_board(page, "X: a1 d1 g1. O: d3")
    page.expect(".seat small", "7 in hand")


def test_a_tap_on_a_crowded_board_is_confirmed_and_one_on_a_roomy_board_is_not(page, site):
    with page.on_a_phone():
        start_game(page, site, "me", "me", "gomoku")
        for point in ["h8", "i8"]:
            page.tap(f".target[aria-label={point}]")
            page.expect(".prompt button", f"Play {point}")
        assert page.find(".moves li") == []
        page.tap(".target[aria-label=i8]")
        page.expect(".moves li", "i8")
        page.tap(".target[aria-label=a1]")
        page.click(".prompt button", "Play a1")
        page.expect(".moves li", "a1")

        start_game(page, site, "me", "me")
        page.tap(".target[aria-label=b2]")
        page.expect(".moves li", "b2")


def test_stderr_opens_at_its_end_wraps_and_stays_text_without_colour_codes(page):
    script = r"seq 100 >&2; printf '\033[31m<b>%0300d</b>\033[0m\n' 0 >&2; echo '<i>'"
    with dashboard(*shell_bot(HOSTILE, script)) as url:
        start_game(page, url, HOSTILE, "random")
        page.expect(".seat", HOSTILE)
        page.expect("code", "<i>")
        page.run("document.querySelector('.verdict details').open = true")
        page.expect(".verdict pre", "<b>0")
        assert page.texts(".verdict pre")[0].endswith(f"100\n<b>{'0' * 300}</b>\n")
        hidden = """
        const it = document.querySelector(".verdict pre");
        const below = it.scrollHeight - it.scrollTop - it.clientHeight;
        return [it.scrollWidth - it.clientWidth, it.scrollTop > 0, below < 2];
        """
        page.until(lambda: page.run(hidden) == [0, True, True], "stderr is not wrapped and at its end")
        page.expect(".verdict p", "of CPU time and")
        assert page.find("main img") == []
        page.open(url)
        page.expect(".bots a", HOSTILE)
        assert page.find("main img") == []


def test_a_game_that_is_not_there_says_so(page, site):
    page.open(f"{site}/games/{'0' * 32}")
    page.expect(".error", "game")
    assert page.texts("#connection") == [""]


def test_more_tabs_than_a_browser_has_connections_all_work(page, site):
    game = Game(site)
    first = page.driver.current_window_handle
    for _ in range(8):
        page.open(site + game.path)
        expect_board(page, "X: none. O: none")
        page.driver.switch_to.new_window("tab")
    game.play("b2")
    for tab in set(page.driver.window_handles) - {first}:
        page.driver.switch_to.window(tab)
        page.driver.close()
    page.driver.switch_to.window(first)
    expect_board(page, "X: b2. O: none")
