"""Ladders on the dashboard, as the public and teams see them."""

import pytest
from selenium.webdriver.common.keys import Keys

from contest import ALICE, KEYS, ORGANIZER, cells, expect_text, key_table, ladder_table
from dashboard import LONG_TIME_CONTROL, LOW_CONTRAST_TEXTS, RESULTS, Game, call, expect_board, sign_in, through_a_proxy

ROWS = ".ranking tbody tr"
NAMES = ".ranking tbody a"
ODD_NAMES = ["a/b", "100%", "%2F", "why?#not", ".", "..", "~..", "<img src=x>", "a\\b &c=d+é", "__proto__"]


def test_a_visitor_goes_from_the_home_page_to_the_standings_and_their_games(page, contest):
    # With so long a pause, the figures stand still after one pairing.
    server = contest(KEYS + ladder_table(pause="1h") + ladder_table("empty", bots=[]), "--public")
    call(server.url, "CreateGame", ORGANIZER, player1={"bot": "random"}, player2={"bot": "random"})
    page.open(server.url)
    page.expect_count(RESULTS, 3)
    page.expect(".ladders a", "2 bots present · 2 games rated")
    assert page.texts(".ladders bdi") == ["empty", "main"]
    assert page.find(".new-game, input[name=key]") == []

    page.click(".ladders a", "main")
    page.expect_count(ROWS, 2)
    expected = []
    for standing in call(server.url, "GetLadder", name="main")["ladder"]["standings"]:
        score = f"{standing['cautiousRating']:.0f}"
        rating = f"{standing['rating']:.0f} ± {standing['deviation']:.0f}"
        counts = [str(standing.get(count, 0)) for count in ["wins", "draws", "losses"]]
        expected.append([str(standing["rank"]), standing["bot"], score, rating, *counts, "yes"])
    assert cells(page, ROWS) == expected
    assert page.find(".own, .own-place") == []

    page.click("a", "See the games")
    page.expect(".chip", "ladder main")
    page.expect_count(RESULTS, 2)
    page.click(f"{RESULTS} td:nth-child(2) a")
    page.click(".origin a", "main")
    page.expect_count(ROWS, 2)
    page.click("header a", "Ladders")
    page.click(".ladders .list a", "empty")
    page.expect(".placeholder", "No bot has joined yet")


def test_a_server_with_no_ladders_and_no_keys_offers_neither(page, site):
    page.open(site + "/ladders")
    page.expect(".placeholder", "has no ladders")
    assert page.find("header nav a, header button") == []


def test_a_bots_page_shows_its_rating_its_opponents_and_why_it_lost(page, contest):
    server = contest(ladder_table(bots=["minimax"], pause="1h"))
    page.open(server.url + "/ladders/main/bots/minimax")
    page.expect(".placeholder", "no rated game yet")
    page.open(server.url + "/ladders/main/bots/clumsy")
    page.expect("h1", "Not on this ladder")

    leave = server.join("clumsy", choose=lambda _: "<b>z9</b>")
    page.expect_count(".losses a", 2)
    career = call(server.url, "GetLadderBot", ladder="main", bot="clumsy")
    first, last = (round(point["rating"]) for point in career["history"])
    page.expect(f".plot[aria-label='Rating over time: {first} after 1 game, and {last} after 2']")
    line = page.box(".plot polyline")
    band = page.box(".plot polygon")
    assert band["top"] < line["top"] < line["bottom"] < band["bottom"]
    assert line["width"] == pytest.approx(page.box(".plot line")["width"], abs=3)
    assert cells(page, ".opponents tbody tr") == [["minimax", "0", "0", "2", "0%"]]
    assert cells(page, ".causes tbody tr") == [["Illegal move", "2", ""]]
    assert sorted(page.texts(".losses a > span")) == ["As O against minimax", "As X against minimax"]
    assert page.texts(".losses .whole-row") == [game["outcome"]["message"] for game in career["recentLosses"]]
    page.expect(".losses", "<b>z9</b>")

    page.expect(".heading .badge", "present")
    leave()
    page.expect(".heading .badge", "away")
    page.click(".losses a")
    page.expect(".result", "<b>z9</b>")
    assert page.driver.current_url.endswith(career["recentLosses"][0]["gameId"])
    page.driver.back()
    page.click(".opponents a", "minimax")
    page.expect(".placeholder", "It has not lost")


def test_a_ladder_that_is_not_there_is_explained(page, contest):
    server = contest(ladder_table(bots=[]))
    for path, name in [("/ladders/mian", "mian"), ("/ladders/50%/bots/random", "50%")]:
        page.open(server.url + path)
        page.expect("main", f"no ladder named “{name}”")
    page.click("a", "See its ladders")
    page.expect(".ladders .list a", "main")


def test_any_name_stays_text_and_works_in_links_and_on_a_reload(page, contest):
    server = contest("".join(ladder_table(name, bots=["random"], pause="1h") for name in ODD_NAMES))
    for name in ODD_NAMES:
        server.join(name, ladder=name)
    for name in ODD_NAMES:
        page.open(server.url + "/ladders")
        page.expect_count(".ladders bdi", len(ODD_NAMES))
        page.find(".ladders bdi")[page.texts(".ladders bdi").index(name)].click()
        expect_text(page, ".ladder h1", name)
        page.click(".ranking a:not([title=random])")
        page.expect(".career")
        page.driver.refresh()
        expect_text(page, ".ladder h1", name)
        assert page.find("main img") == []
        page.click("a", "See its games")
        page.expect(".chip")
        page.expect_count(RESULTS, 2)
        assert [chip.rpartition(" ")[0] for chip in page.texts(".chip")] == [f"ladder {name}", f"bot {name}"]


@pytest.mark.parametrize("name", ["a/b <i>", ".."])
def test_a_bot_of_any_name_has_a_page_that_lists_its_ladders(page, contest, name):
    server = contest(ladder_table(bots=[]))
    server.join(name)
    page.open(server.url)
    page.click(".bots a", name)
    expect_text(page, ".ladder h1", name)
    page.click(".ladders .tiles a", "rank 1")
    page.click("a", "About this bot")
    page.expect(".ladders .tiles a", "main")


def test_a_team_signs_in_where_it_is_and_finds_its_row_and_its_challenge(page, contest):
    server = contest(KEYS + ladder_table(), "--public")
    page.open(server.url + "/ladders/main")
    page.act("header button", lambda button: button.send_keys(Keys.ENTER), "Sign in")
    page.expect("input[name=key]")
    page.driver.switch_to.active_element.send_keys(Keys.TAB)
    page.driver.switch_to.active_element.send_keys(ALICE, Keys.ENTER)
    page.expect("#role", "team alice")
    page.expect(".own-place", "has not joined yet")

    server.join("alice", key=ALICE, accepts_challenges=True)
    page.expect(".own-place", "of 3")
    assert page.texts(".own a") == ["alice"]
    page.click(".own-place a")
    page.expect(".heading", "Your bot on the ladder main")
    page.click(".brand")
    page.expect(".bots a", "on main · accepts challenges")
    assert page.find(".new-game") == []

    game = call(server.url, "CreateGame", ALICE, player1={"bot": "alice"}, player2={"bot": "random"})["game"]
    page.open(f"{server.url}/games/{game['id']}")
    expect_text(page, ".origin", "An unrated challenge by alice")


@pytest.mark.parametrize("path", ["/", "/ladders/main"])
@pytest.mark.parametrize(("flags", "heading"), [(["--public"], "main"), ([], "Sign in")])
def test_a_page_whose_key_is_revoked_says_so_and_shows_what_needs_none(page, contest, tmp_path, path, flags, heading):
    server = contest(KEYS + ladder_table(bots=[]), "--store", tmp_path / "db", *flags)
    key = call(server.url, "CreateKey", ORGANIZER, name="bob", role="ROLE_TEAM")["key"]
    page.open(server.url + path)
    page.click("button", "Sign in")
    sign_in(page, key)
    page.expect("#role", "team bob")
    page.expect("main :is(h1, bdi)", "main")
    call(server.url, "RevokeKey", ORGANIZER, name="bob")
    page.expect(".key-lost", "revoked")
    page.expect("main :is(h1, bdi)", heading)
    assert page.find("#role") == []


def test_a_stream_goes_on_when_its_keys_role_changes(page, contest):
    server = contest(KEYS)
    created = call(server.url, "CreateGame", ORGANIZER, timeControl=LONG_TIME_CONTROL)
    page.open(f"{server.url}/games/{created['game']['id']}")
    sign_in(page, ALICE)
    page.expect("#connection", "Live")
    server.reconfigure(key_table("host", ORGANIZER, "organizer") + key_table("alice", ALICE, "spectator"))
    streams_ended = "return performance.getEntriesByType('resource').filter((it) => it.name.endsWith('/events')).length"
    page.until(lambda: page.run(streams_ended) > 0, "the stream did not end")
    call(server.url, "SubmitMove", gameId=created["game"]["id"], seatToken=created["player1Token"], move="b2", ply=0)
    expect_board(page, "X: b2. O: none")
    assert page.find(".key-lost") == []


def test_a_stream_that_resumes_after_its_last_event_ends_cleanly(page, site):
    game = Game(site).resign()
    page.open(site + "/ladders")
    script = """
    return import("/assets/net/stream.js").then(async ({ follow }) => {
      const whole = [];
      const rest = [];
      await follow(arguments[0], ({ event }) => {
        if (event) whole.push(event.sequence);
      });
      await follow(arguments[0], (message) => rest.push(message), { headers: { "last-event-id": whole.at(-1) } });
      return [whole.length > 0, rest];
    });
    """
    assert page.run(script, f"/api{game.path}/events") == [True, []]


def test_the_standings_outlast_an_outage(page, contest):
    server = contest(ladder_table())
    with through_a_proxy(server.url) as (proxy, url):
        page.open(url + "/ladders/main")
        page.expect_count(ROWS, 2)
        with proxy.outage():
            page.expect("#connection", "Offline")
            assert len(page.find(ROWS)) == 2
            server.join("late")
        page.expect(NAMES, "late")
        expect_text(page, "#notice", "")


def test_the_standings_outlast_a_limit_on_calls(page, contest):
    server = contest(KEYS + ladder_table(), "--public", "--max-address-calls", "3")
    page.open(server.url + "/ladders/main")
    page.expect_count(ROWS, 2)
    # Another client at the same address uses up the address's calls.
    page.run("window.neighbour = setInterval(() => fetch('/api/ListBots', { method: 'POST', body: '{}' }), 25)")
    page.expect("#notice", "max-address-calls")
    assert len(page.find(ROWS)) == 2
    page.run("clearInterval(window.neighbour)")
    server.join("alice", key=ALICE)
    page.expect(NAMES, "alice")
    expect_text(page, "#notice", "")


def test_a_hidden_tab_asks_for_nothing_and_catches_up(page, contest):
    server = contest(ladder_table())
    page.open(server.url + "/ladders/main")
    page.expect_count(ROWS, 2)
    page.run("""
    const plainFetch = fetch;
    window.seen = [];
    document.addEventListener("visibilitychange", () => seen.push(document.visibilityState));
    window.fetch = (...request) => {
      if (document.hidden) seen.push("a call");
      return plainFetch(...request);
    };
    """)
    first_tab = page.driver.current_window_handle
    page.driver.switch_to.new_window("tab")
    try:
        server.join("late")
        page.open(server.url + "/ladders/main")
        page.expect(NAMES, "late")
        page.expect_change(".heading", times=2)
    finally:
        page.driver.close()
        page.driver.switch_to.window(first_tab)
    page.expect(NAMES, "late")
    assert page.run("return seen") == ["hidden", "visible"]


def test_rows_keep_their_places_and_the_focus_among_hundreds_of_bots(page, contest):
    server = contest(ladder_table(bots=[], timeout="0.3s", pause="3s"))
    for number in range(210):
        server.join(f"bot {number}", choose=None)
    page.open(server.url + "/ladders/main")
    page.expect_count(ROWS, 210)
    page.type("[aria-label=Standings]", Keys.TAB)
    focused = page.driver.switch_to.active_element
    order = page.texts(NAMES)
    assert focused.text == order[0]
    server.join("winner")
    page.expect(".card-head small", "held still")
    page.expect_count(ROWS, 211)
    assert page.texts(NAMES) == [*order, "winner"]
    assert page.driver.switch_to.active_element == focused
    page.run("document.activeElement.blur()")
    ranks = [str(rank) for rank in range(1, 212)]
    page.until(lambda: page.texts(f"{ROWS} td:first-child") == ranks, "the rows are not in order of rank")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_contrast_and_no_page_is_wider_than_a_phone(page, contest, scheme):
    def check(selector):
        page.expect(selector)
        assert page.run(LOW_CONTRAST_TEXTS) == []
        assert page.run("return document.documentElement.scrollWidth") <= 390

    ladder = "M" * 64
    team = "W" * 200
    keys = key_table("host", ORGANIZER, "organizer") + key_table(team, ALICE, "team")
    server = contest(keys + ladder_table(ladder), "--public")
    server.join(team, ladder, key=ALICE)
    page.devtools("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
    with page.on_a_phone():
        page.open(server.url)
        page.click("header button", "Sign in")
        check(".ladders a")
        sign_in(page, ALICE)
        check("#role")
        for path, selector in [
            ("/ladders", ".list a"),
            (f"/ladders/{team}", ".narrow h1"),
            (f"/ladders/{ladder}", ".own"),
            (f"/ladders/{ladder}/bots/{team}", ".losses"),
        ]:
            page.open(server.url + path)
            check(selector)
        page.open(page.find(".losses a")[0].get_attribute("href"))
        check(".origin")
    page.devtools("Emulation.setEmulatedMedia", features=[])


def test_the_pages_show_repeats_versions_and_moderation(page, contest):
    server = contest(ladder_table(bots=[], pause="0s") + "ends = 2200-01-01T12:00:00Z\n")
    server.join("alice", bot_version="<b>v1</b>")
    server.join("bob")
    page.open(f"{server.url}/ladders/main")
    page.expect(".warning", "repeat an earlier one move for move")
    call(server.url, "PauseLadder", ladder="main")
    page.expect(".schedule", "It is paused, and makes no new pairings. It ends on")

    page.open(f"{server.url}/ladders/main/bots/alice")
    expect_text(page, ".versions tbody bdi", "<b>v1</b>")
    call(server.url, "DisqualifyBot", ladder="main", bot="alice")
    page.expect(".heading dl", "disqualified")
    page.open(f"{server.url}/ladders/main")
    page.expect_count(ROWS, 2)
    bob, alice = cells(page, ROWS)
    assert bob[0] == "1"
    assert bob[4:7] == ["0", "0", "0"]
    assert alice[1] == "alice"
    assert alice[3] == "disqualified"


def test_a_ladder_of_three_that_ranks_by_points_shows_each_mean_and_whole_tables(page, contest):
    table = ladder_table(bots=["random"], pause="1h").replace('"tictactoe"', '"leduc"') + "players_per_game = 3\n"
    server = contest(table)
    server.join("caller", all_kinds=True)
    server.join("clumsy", choose=lambda _: "nonsense", all_kinds=True)
    page.open(server.url + "/ladders/main")
    page.expect(".heading", " · 3 players a game")
    page.expect(".heading", "3 games rated")
    assert cells(page, ".ranking thead tr")[0][3] == "Mean points"
    rank, bot, _, mean, *counts = cells(page, ROWS)[2]
    assert [rank, bot, *counts] == ["3", "clumsy", "0", "0", "3", "yes"]
    assert mean.startswith("-13.00 ± ")

    page.click(NAMES, "clumsy")
    page.expect(".ladder", "Mean points over time")
    page.expect_count(".losses .list a", 3)
    losses = page.texts(".losses .list a > span")
    assert sorted(loss.split()[1] for loss in losses) == ["A", "O", "X"]
    assert all("caller" in loss and "random" in loss for loss in losses)
