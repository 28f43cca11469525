"""Games with dice, secrets, moves at once, free text, and other numbers of players than two."""

import re

import pytest
from selenium.webdriver.common.keys import Keys

from dashboard import LONG_TIME_CONTROL, LOW_CONTRAST_TEXTS, RESULTS, call, dashboard, pick
from support import REFEREE, run

MARKS = "XOABCDEF"
FLEET = "a1-e1 a3-d3 a5-c5 a7-c7 a9-b9"
PAGE_HTML = "return document.documentElement.outerHTML"

# Each side scores what it says. The view has one of everything, with text that looks like markup.
GALLERY = """
return {
  api = 1, title = "<b>Gallery</b>", description = "Say a number.", max_plies = 16, sides = { min = 1, max = 8 },
  side_names = { X = "<i>Black" }, side_colours = { X = "#000000" },
  start = function(_, sides) return { sides = sides, said = {}, count = 0 } end,
  moves = function() return { "1", "2" } end,
  play = function(state, side, move) state.said[side] = tonumber(move); state.count += 1 end,
  point_range = function() return { min = 0, max = 2 } end,
  result = function(state) return if state.count == #state.sides then { points = state.said } else nil end,
  view = function(state)
    return {
      rows = { "k#.", (table.concat(state.sides) .. "..."):sub(1, 3) }, style = "checkered", text = "<u>one\\ntwo",
      pieces = { k = { side = "X", shape = "disc", glyph = "<s>" }, ["#"] = { shape = "square" } },
      regions = { { points = { "a1", "b1" } }, { points = { "c2" }, side = "X" } },
      panels = { { title = "<em>", texts = { "<q>" }, cards = { "<a>", "?" }, dice = { 0, 5, 20 } } },
    }
  end,
}
"""


class Table:
    """A game between remote players. The test plays them all."""

    def __init__(self, url, rules, count=2):
        self.url = url
        first, *others = [{"name": f"{mark}-ray"} for mark in MARKS[:count]]
        players = {"player1": first, "player2": others[0] if others else None, "morePlayers": others[1:]}
        created = call(url, "CreateGame", rules=rules, seed=1, timeControl=LONG_TIME_CONTROL, **players)
        tokens = [created["player1Token"], created.get("player2Token"), *created.get("moreTokens", [])]
        self.tokens = dict(zip(MARKS, tokens, strict=False))
        self.id = created["game"]["id"]
        self.page = f"{url}/games/{self.id}"

    def seat(self, mark):
        """The link that gives a browser this seat."""
        return f"{self.page}#seat={mark}&token={self.tokens[mark]}"

    def call(self, method, mark, **message):
        return call(self.url, method, gameId=self.id, seatToken=self.tokens[mark], **message)

    def play(self, **moves):
        for mark, move in moves.items():
            self.call("SubmitMove", mark, move=move)

    def card_of(self, mark):
        panels = self.call("GetGame", mark)["game"]["board"]["drawing"]["panels"]
        return next(panel["cards"][0] for panel in panels if panel.get("side") == f"SIDE_{mark}")


@pytest.fixture(params=["desktop", "phone"])
def screen(request, page):
    """The shared browser at each size. On a phone, the last page must fit and be readable."""
    if request.param == "desktop":
        yield page
        return
    with page.on_a_phone():
        yield page
        assert page.run("return document.documentElement.scrollWidth") <= 390
        assert page.run(LOW_CONTRAST_TEXTS) == []


def start(page, url, rules, *players, **boxes):
    page.open(url)
    page.click(f".new-game select[name=rules] option[value={rules}]")
    if len(players) != 2:
        page.click(".new-game select[name=players] option", str(len(players)))
    for mark, player in zip(MARKS.lower(), players, strict=False):
        page.click(f".new-game select[name={mark}] option", player)
    for name, text in boxes.items():
        page.fill(f".new-game input[name={name}]", text)
    page.click("button", "Start game")


def play_to_the_end(page, choose):
    """Clicks the button that `choose` picks from those on offer, in each turn."""
    buttons = ".move-buttons button, .prompt.yours button"
    while True:
        page.until(lambda: page.find(f"{buttons}, .result"), "no turn and no result")
        if page.find(".result"):
            return
        played = len(page.find(".moves li"))
        page.click(buttons, choose(page.texts(buttons)))
        page.until(lambda played=played: len(page.find(".moves li")) > played, "the move was not played")


def expect_cards(page, cards):
    page.until(lambda: page.texts(".panel:is(.X, .O, .A) .playing-card") == cards, f"the cards are not {cards}")


def show_view(page, name):
    page.click(".views button", name)
    page.expect(".views:not([aria-busy=true]) [aria-pressed=true]", name)


def test_a_person_plays_pig_against_two_bots(screen, site):
    start(screen, site, "pig", "me", "random", "random", target="2")
    screen.click(".move-buttons button", "roll")
    screen.expect(".moves li", "roll")
    play_to_the_end(screen, lambda moves: moves[0])
    screen.expect("h1", "Pig")
    assert screen.texts(".places td:last-child") == ["1", "\N{MINUS SIGN}0.5", "\N{MINUS SIGN}0.5"]
    assert screen.find(".board") == []
    screen.click(".moves button", "roll")
    screen.expect(".die")


def test_a_person_plays_leduc_against_the_bot_that_the_form_offers(screen, site):
    screen.open(site)
    screen.click(".new-game select[name=rules] option[value=leduc]")
    screen.click("button", "Start game")
    screen.expect(".move-buttons button", "call")
    assert re.fullmatch("[JQK][♠♥]", screen.texts(".panel.X .playing-card")[0])
    screen.expect(".panel.O .face-down")
    assert screen.find(".views") == []
    play_to_the_end(screen, lambda _: "call")
    screen.expect_count(".places tbody tr", 2)


def test_a_spectator_has_no_hidden_card_until_the_replay_shows_any_view(page, site):
    game = Table(site, "leduc", 3)
    cards = [game.card_of(mark) for mark in "XOA"]
    for path, selector in [(site, ".thumbnail .face-down"), (game.page, ".panel.A .face-down")]:
        page.open(path)
        page.expect(selector)
        assert not re.search("[♠♥]", page.run(PAGE_HTML))
    game.play(X="raise", O="fold")
    page.expect(".moves li", "fold")
    assert not re.search("[♠♥]", page.run(PAGE_HTML))
    assert page.find(".views") == []

    game.play(A="fold")
    page.click("[aria-label='First move']")
    for index, mark in enumerate("XOA"):
        show_view(page, mark)
        expect_cards(page, [card if card == cards[index] else "" for card in cards])
    page.expect(".prompt", "move 0 of 3")
    show_view(page, "Public")
    expect_cards(page, ["", "", ""])


def test_people_who_share_a_screen_see_one_hand_at_a_time(page, site):
    start(page, site, "leduc", "me", "me")
    for mark, other in ["XO", "OX"]:
        page.expect(".prompt button", f"Show {mark}'s view")
        expect_cards(page, ["", ""])
        assert page.find(".move-buttons button") == []
        page.click(".prompt button", f"Show {mark}'s view")
        page.expect(f".panel.{mark} .playing-card:not(.face-down)")
        page.expect(f".panel.{other} .face-down")
        page.click(".move-buttons button", "raise")


def test_each_friend_has_a_link_and_the_host_sees_its_own_first_card(page, friend, site):
    start(page, site, "leduc", "me", "a friend", "a friend")
    page.expect(".prompt", "Waiting for Friend and Friend A to join")
    for mark in "OA":
        friend.open(site)
        friend.run("localStorage.clear()")
        friend.open(page.value(f"#invite-SIDE_{mark}"))
        friend.expect(f".panel.{mark} .playing-card:not(.face-down)")
    page.expect(".move-buttons button", "raise")
    page.expect(".panel.X .playing-card:not(.face-down)")


def test_tron_is_played_by_arrows_and_clicks_and_moves_at_once_are_one_step(screen, site):
    game = Table(site, "tron:size=8", 3)
    screen.open(game.seat("O"))
    screen.expect_count(".to-move", 3)
    game.play(X="up")
    screen.expect(".seat", "has moved")
    screen.expect(".move-buttons button", "left")
    assert screen.box(".move-buttons :last-child")["y"] == screen.box(".move-buttons :first-child")["y"]
    screen.type("body", Keys.ARROW_LEFT)
    screen.expect(".prompt", "A-ray (Green) to move. You have played left.")
    screen.type("body", Keys.ARROW_LEFT)
    assert screen.find(".moves li, .prompt.past") == []
    game.play(A="up")
    screen.expect_count(".moves [aria-current]", 3)

    game.call("Resign", "A")
    screen.expect(".has-left", "left: resigned")
    screen.click(".move-buttons button", "right")
    game.play(X="up")
    screen.expect(".result", "X-ray (Cyan) wins")
    assert [mark.get_attribute("title") for mark in screen.find(".places .mark")] == ["Cyan", "Orange", "Green"]
    screen.expect(".moves i", "left")
    for ply in [3, 0]:
        screen.type("body", Keys.ARROW_LEFT)
        screen.expect(".prompt", f"move {ply} of 6")
    assert screen.texts(".stone text") == ["A"]


def test_resigning_leaves_the_others_playing(page, site):
    game = Table(site, "pig", 3)
    page.open(game.seat("X"))
    page.click("button", "Resign")
    page.click("button", "Yes, resign as X")
    page.expect(".prompt", "O-ray (O) to move")
    assert page.find(".resign, .result") == []
    page.open(site)
    page.expect(".mine a", "You have left")


def test_battleship_is_played_by_typing_clicking_and_suggestions(screen, site):
    start(screen, site, "battleship", "me", "random")
    screen.expect(".prompt.yours")
    screen.type("input[name=move]", "a1-e1" + Keys.ENTER)
    screen.expect(".prompt.failed", "a ship of 4 is missing")
    pick(screen, "a3", "d3", "a5", "c5", "a7", "c7", "a9", "b9")
    screen.until(lambda: screen.value("input[name=move]") == FLEET, "the clicks did not write the fleet")
    screen.click(".text-move button", "Play")
    screen.expect_count(".stone.X", 17)
    assert screen.texts(".moves bdi") == [FLEET, "fleet"]

    pick(screen, "b2", "c4")
    screen.click(".text-move .primary", "Play")
    screen.expect_count(".moves li", 4)
    assert screen.texts(".moves bdi")[2] == "c4"
    screen.click(".text-move button[aria-disabled=false]", "Suggest")
    screen.click(".text-move .primary", "Play")
    screen.expect_count(".moves li", 6)

    screen.click("button", "Resign")
    screen.click("button", "Yes, resign")
    screen.until(lambda: screen.texts(".moves bdi")[1].count("-") == 5, "the other fleet is still secret")
    show_view(screen, "Gold")
    screen.expect(".stone.O")


def test_every_part_of_a_view_is_drawn_as_text_for_one_to_eight_players(page, tmp_path):
    (tmp_path / "gallery.luau").write_text(GALLERY)
    with dashboard("--rules-dir", str(tmp_path)) as url, page.on_a_phone():
        start(page, url, "gallery", "me")
        page.click(".move-buttons button", "2")
        page.expect(".result", "scores 2")

        game = Table(url, "gallery", 8)
        page.open(url)
        page.expect(".strip a", "5 more")
        page.click(".strip a", "<b>Gallery</b>")
        page.expect(".seat small", "<i>Black")
        for selector, text in [(".stone text", "<s>"), (".panel", "<em>"), (".playing-card", "<a>"), (".die", "20")]:
            page.expect(selector, text)
        assert page.texts(".view-text") == ["<u>one\ntwo"]
        assert page.find("main :is(u, s, q, em)") == []
        page.expect_count(".tinted.X, .outlined, .stone.neutral, .stone.A, .die.face-down", 5)
        assert page.run("return getComputedStyle(document.querySelector('.stone.X')).color") == "rgb(0, 0, 0)"
        game.play(**{mark: "2" if mark == "F" else "1" for mark in MARKS})
        page.expect_count(".places tbody tr", 8)
        assert page.run("return document.documentElement.scrollWidth") <= 390

        page.open(url)
        page.expect_count(RESULTS, 2)
        assert [mark.accessible_name or mark.text for mark in page.find(f"{RESULTS} td:first-child .mark")] == [
            "F",
            "<i>Black",
        ]
        assert page.texts(f"{RESULTS} td:nth-child(2)") == ["beat", "2"]


@pytest.fixture
def open_report(page, tmp_path, monkeypatch):
    """Plays a tournament, and opens a game on ann's page of its report."""
    monkeypatch.chdir(tmp_path)

    def play(rules, *flags, ann="random", bob="random"):
        agents = f'[agents]\nann = "{ann}"\nbob = "{bob}"\n'
        (tmp_path / "cup.toml").write_text(f'game = "{rules}"\nformat = "round-robin"\ntimeout = 60\n{agents}')
        run(REFEREE, "tournament", "cup.toml", "--report", "out", *flags)
        page.open((tmp_path / "out/ann/index.html").as_uri())
        page.click("summary", "as O")
        page.click("[aria-label='First move']")

    return play


@pytest.mark.parametrize("is_on_a_server", [False, True])
def test_a_report_opens_at_the_agents_own_view_and_has_the_others(page, open_report, address, is_on_a_server):
    open_report("leduc", *(["--server", f"http://{address}"] if is_on_a_server else []))
    for shown, hidden in ["OX", "XO"]:
        page.expect(f".panel.{shown} .playing-card:not(.face-down)")
        page.expect(f".panel.{hidden} .face-down")
        show_view(page, hidden)


def test_a_report_replays_moves_at_once_as_one_step(page, open_report):
    open_report("tron")
    page.click("[aria-label='Next move']")
    assert re.match(r"Move 1 of \d+: Cyan plays \w+, Orange plays \w+", page.texts(".replay p")[0])


def test_a_report_does_not_quote_an_opponent_who_forfeits_in_the_same_step(page, open_report):
    open_report("tron", **{name: f"sh -c 'read turn; echo secret-of-{name}; cat'" for name in ["ann", "bob"]})
    page.expect("summary", "the opponent forfeited")
    assert "secret-of-bob" not in page.run(PAGE_HTML)
