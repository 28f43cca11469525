"""What visitors, teams and organizers can do on the pages of a contest."""

import csv
import itertools
import json
import shlex
import subprocess
import urllib.error

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

from contest import ALICE, KEYS, ORGANIZER, cells, ladder_table
from dashboard import LONG_TIME_CONTROL, LOW_CONTRAST_TEXTS, RESULTS, call, sign_in
from support import REFEREE, environment, until
from web import send

ONE_PAIRING = ladder_table(pause="1h")


def open_as(page, server, path, key):
    page.open(server.url + path)
    page.click("header button", "Sign in")
    sign_in(page, key)
    page.expect("#role")


def saved(page, folder, button, name):
    """Clicks a button, and returns the text of the file that it saves."""
    page.devtools("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(folder))
    page.click("button", button)
    until(lambda: (folder / name).exists() and (folder / name).stat().st_size, f"{name} was not saved")
    return (folder / name).read_text(encoding="utf-8-sig")


def ladder(server):
    return call(server.url, "GetLadder", name="main")["ladder"]


def start_cup(server, agents, **request):
    entries = [{"name": name, "bot": bot} for name, bot in agents.items()]
    request |= {"agents": entries, "format": "TOURNAMENT_FORMAT_ROUND_ROBIN", "timeControl": LONG_TIME_CONTROL}
    return call(server.url, "CreateTournament", ORGANIZER, name="Cup", **request)["tournament"]["id"]


def test_a_ladder_shows_its_rules_its_live_boards_and_its_results_with_rated_names(page, contest):
    server = contest(ONE_PAIRING + ladder_table("other", bots=["random"]))
    server.join("idle", "other", choose=None)
    page.open(server.url + "/ladders/other")
    page.expect(".strip a", "Live")
    page.expect(".strip a .board")

    page.open(server.url + "/ladders/main")
    page.expect_count(RESULTS, 2)
    page.expect_count(".strip a .board", 2)
    page.expect(".rules", "60 s a move")
    page.expect(".rules", "paired for two games")
    assert "tictactoe" not in "".join(page.texts(".heading, .rules, .recent, .live-card"))
    ratings = {f"{standing['rating']:.0f}" for standing in ladder(server)["standings"]}
    page.until(lambda: {text.strip() for text in page.texts(".results .rating")} == ratings, "no ratings")
    page.click(".results .to-bot", "minimax")
    page.expect(".heading", "On the ladder main")
    page.expect_count(RESULTS, 2)
    page.click(".brand")
    page.expect(".bots a", f"{ladder(server)['standings'][0]['rating']:.0f} on main")


@pytest.mark.parametrize(
    ("rules", "settings", "protocol"),
    [
        ("tictactoe:size=4", "", "cs4341"),
        ("othello", "random_opening = 2\n", "json"),
        ("leduc", "", "json"),
        ("chess", "", "uci"),
    ],
)
def test_the_command_to_join_works_when_pasted_into_a_shell(page, contest, tmp_path, rules, settings, protocol):
    name = '-it\'s $(touch x) `a` "b"'
    server = contest(KEYS + ladder_table(name, bots=["random"]).replace("tictactoe", rules) + settings, "--public")
    open_as(page, server, "/ladders", ALICE)
    page.click(".ladders a")
    page.expect(".join pre", f"--protocol {protocol}")
    # The built-in bots do not speak UCI.
    spoken = "json" if protocol == "uci" else protocol
    page.click(f".join option[value={spoken}]")
    page.fill(".join [name=program]", f"referee bot random --protocol {spoken}")
    page.expect(".join pre", f"random --protocol {spoken}")
    page.click(".join button", "Copy")
    page.expect(".join button", "Copied")
    (command,) = page.texts(".join pre")
    assert ALICE not in command

    variables = environment({"REFEREE_API_KEY": ALICE})
    variables["PATH"] = f"{REFEREE.parent}:{variables['PATH']}"
    with subprocess.Popen(["sh", "-c", f"exec {command}"], env=variables, cwd=tmp_path) as bot:
        try:
            games = until(lambda: call(server.url, "ListLadderGames", ladder=name).get("games"), "no game")
        finally:
            bot.kill()
    assert games[0]["outcome"]["reason"] == "END_REASON_RULES"
    assert not (tmp_path / "x").exists()


def test_the_command_quotes_a_typed_name_and_behind_a_proxy_has_the_pages_address(page, contest):
    server = contest(ONE_PAIRING)
    page.open(server.url + "/ladders/main")
    page.fill(".join [name=bot]", "Bob's; bot")
    page.expect(".join pre", "Bob")
    words = shlex.split(page.texts(".join pre")[0].replace("\\\n", ""))
    assert words[words.index("--name") + 1] == "Bob's; bot"
    address = server.url.removeprefix("http://")
    assert json.load(send(address, "GET", "/page/session", x_forwarded_for="127.0.0.1"))["grpc"] is None


def test_a_ladders_standings_and_games_are_downloaded(page, contest, tmp_path):
    server = contest(ladder_table(bots=["minimax"], pause="1h"))
    call(server.url, "CreateGame", player1={"bot": "random"}, player2={"bot": "random"})
    server.join('=1+1;@a,"b"')
    page.open(server.url + "/ladders/main")
    page.expect(".heading", "2 games rated")
    rows = list(csv.DictReader(saved(page, tmp_path, "Download CSV", "main-standings.csv").splitlines()))
    assert [row["bot"] for row in rows] == ["minimax", "'=1+1;'@a,\"b\""]
    for row, standing in zip(rows, ladder(server)["standings"], strict=True):
        assert float(row["rating"]) == pytest.approx(standing["rating"])
        assert int(row["losses"]) == standing.get("losses", 0)

    page.expect(".download", "the latest 5,000 games")
    games = [json.loads(line) for line in saved(page, tmp_path, "Download games", "main-games.jsonl").splitlines()]
    expected = call(server.url, "ListGames", filter={"ladder": "main"}, withMoves=True)["games"]
    assert games == expected[::-1]
    assert len(games) == 2


def test_a_tournament_links_to_its_bots_and_its_download_has_every_page_of_games(page, contest, tmp_path):
    server = contest(KEYS, "--public")
    page.open(f"{server.url}/tournaments/{start_cup(server, {'-ann': 'random', 'bob': 'random'}, gamesPerPair=300)}")
    page.expect(".heading", "finished")
    page.expect_count(RESULTS, 10)
    page.expect_count(".strip a .board", 6)
    lines = saved(page, tmp_path, "Download games", "Cup-games.jsonl").splitlines()
    assert len({json.loads(line)["id"] for line in lines}) == len(lines) == 300
    rows = list(csv.DictReader(saved(page, tmp_path, "Download CSV", "Cup-standings.csv").splitlines()))
    assert sorted((row["bot"], row["played"]) for row in rows) == [("'-ann", "300"), ("bob", "300")]
    page.click(".standings a", "bob")
    page.expect("h1", "random")


@pytest.mark.parametrize("path", ["/", "/bots/minimax", "/ladders/main/bots/minimax"])
def test_a_team_challenges_a_bot(page, contest, path):
    server = contest(KEYS + ONE_PAIRING.replace("tictactoe", "tictactoe:size=4"), "--public")
    call(server.url, "PauseLadder", ORGANIZER, ladder="main")
    server.join("alice", key=ALICE)
    open_as(page, server, path, ALICE)
    page.click(".challenge [name=opponent] option", "minimax")
    assert "alice" not in page.texts(".challenge [name=opponent] option")
    page.click(".challenge [name=side] option[value='1']")
    page.fill(".challenge [name=seconds]", "soon" + Keys.ENTER)
    page.expect(".challenge .error", "must be a number")
    page.fill(".challenge [name=seconds]", "2,5" + Keys.ENTER)
    page.expect(".origin", "An unrated challenge by alice")
    game = call(server.url, "GetGame", gameId=page.driver.current_url.rpartition("/")[2])["game"]
    assert [game["player1"]["bot"], game["player2"]["bot"], game["rules"]] == ["minimax", "alice", "tictactoe:size=4"]
    assert game["timeControl"]["moveTimeout"] == "2.500s"


def test_an_organizer_pauses_disqualifies_and_voids(page, contest):
    server = contest(KEYS + ONE_PAIRING, "--public")
    open_as(page, server, "/ladders/main", ORGANIZER)
    page.expect(".heading", "2 games rated")
    page.click(".host button", "Pause")
    page.expect(".schedule", "paused")
    page.click(".host button", "Resume")
    page.expect_count(".schedule", 0)
    assert "isPaused" not in ladder(server)

    page.click(".ranking a", "random")
    page.click(".host button", "Disqualify")
    page.click(".confirm .danger")
    page.expect(".heading dl", "disqualified")
    page.click(".host button", "Reinstate")
    page.expect(".host button", "Disqualify")
    assert [standing["rank"] for standing in ladder(server)["standings"]] == [1, 2]

    def void_games():
        games = call(server.url, "ListLadderGames", ladder="main")["games"]
        return [game["gameId"] for game in games if game.get("isVoid")]

    page.click(f"{RESULTS} td:nth-child(2) a")
    page.act(".host button", lambda button: ActionChains(page.driver).double_click(button).perform(), "Void")
    page.expect_count(".confirm", 0)
    page.click(".host button", "Void")
    page.click(".confirm button", "No")
    page.expect_count(".confirm", 0)
    assert void_games() == []
    page.click(".host button", "Void")
    page.click(".confirm .danger")
    page.expect(".host", "This game is void")
    assert void_games() == [page.driver.current_url.partition("/games/")[2][:36]]


def test_an_organizer_aborts_a_game_and_cancels_a_tournament(page, contest):
    server = contest(KEYS + ladder_table(bots=[]), "--public")
    game = call(server.url, "CreateGame", ORGANIZER, timeControl=LONG_TIME_CONTROL)["game"]["id"]
    open_as(page, server, f"/games/{game}", ORGANIZER)
    page.click(".host button", "Abort")
    page.fill(".confirm input", "wrong rules")
    page.click(".confirm .danger")
    page.expect(".result", "wrong rules")
    page.expect_count(".host", 0)

    server.join("alice", key=ALICE, choose=None)
    page.open(f"{server.url}/tournaments/{start_cup(server, {'alice': 'alice', 'bob': 'random'})}")
    page.expect(".strip a", "Live")
    page.click(".host button", "Cancel")
    page.click(".confirm .danger")
    page.expect(".heading .badge", "cancelled")
    page.expect_count(".host", 0)


def test_an_organizer_creates_rotates_and_revokes_a_key(page, contest, tmp_path):
    def works(key):
        try:
            return bool(call(server.url, "ListBots", key))
        except urllib.error.HTTPError:
            return False

    server = contest(KEYS, "--public", "--store", tmp_path / "db")
    open_as(page, server, "/", ORGANIZER)
    page.click("header a", "Keys")
    page.fill(".new-key [name=name]", "alice" + Keys.ENTER)
    page.expect(".new-key .error", "alice")
    page.click(".new-key summary")
    page.fill("[name=maxGames]", "3")
    page.fill(".new-key [name=name]", "<b>bob" + Keys.ENTER)
    page.expect(".key", "team · 3 games at once")
    assert page.texts(".key b") == ["<b>bob", "alice", "host"]
    assert page.texts(".key button") == ["Rotate", "Revoke"]
    (first,) = page.texts(".fresh-key pre")
    assert works(first)

    page.click(".key button", "Rotate")
    page.click(".confirm .danger")
    page.until(lambda: page.texts(".fresh-key pre") != [first], "no new key")
    (second,) = page.texts(".fresh-key pre")
    assert [works(first), works(second)] == [False, True]
    page.click(".key button[aria-disabled=false]", "Revoke")
    page.click(".confirm .danger")
    page.expect_count(".key", 2)
    assert not works(second)
    assert page.find(".fresh-key") == []


@pytest.mark.parametrize("key", [None, ALICE])
def test_a_guest_or_a_team_can_neither_see_nor_use_an_organizers_controls(page, contest, tmp_path, key):
    server = contest(KEYS + ONE_PAIRING + ladder_table("other", bots=[]), "--public", "--store", tmp_path / "db")
    server.join("alice", "other", key=ALICE, choose=None)
    cup = start_cup(server, {"alice": "alice", "bob": "random"})
    running = call(server.url, "CreateGame", ORGANIZER, timeControl=LONG_TIME_CONTROL)["game"]["id"]
    rated = until(lambda: call(server.url, "ListLadderGames", ladder="main").get("games"), "no game")[0]["gameId"]
    if key:
        open_as(page, server, "/", key)
    for path, selector in [
        ("/ladders/main", ".ranking"),
        ("/ladders/main/bots/random", ".career"),
        (f"/tournaments/{cup}", ".standings"),
        (f"/games/{running}", ".seats"),
        (f"/games/{rated}", ".result"),
        ("/keys", ".narrow"),
    ]:
        page.open(server.url + path)
        page.expect(selector)
        assert page.find(".host, .new-key, .keys, a[href='/keys']") == []
    page.open(server.url + "/bots/alice")
    page.expect(".recent")
    assert page.find(".challenge, .new-game") == []

    changes = {
        "PauseLadder": {"ladder": "main"},
        "ResumeLadder": {"ladder": "main"},
        "DisqualifyBot": {"ladder": "main", "bot": "random"},
        "ReinstateBot": {"ladder": "main", "bot": "random"},
        "VoidLadderGame": {"ladder": "main", "gameId": rated},
        "AbortGame": {"gameId": running},
        "CancelTournament": {"tournamentId": cup},
        "CreateKey": {"name": "eve", "role": "ROLE_TEAM"},
        "RotateKey": {"name": "alice"},
        "RevokeKey": {"name": "alice"},
    }
    script = """
    return import("/assets/host/actions.js").then(({ change }) =>
      change(arguments[0], arguments[1]).then(() => "done", ({ reason }) => reason));
    """
    reasons = {page.run(script, method, message) for method, message in changes.items()}
    assert reasons == {"ROLE_NOT_ALLOWED" if key else "BAD_API_KEY"}


def test_a_rating_stays_level_while_its_bot_is_away(page, site):
    page.open(site + "/ladders")
    script = """
    return Promise.all([import("/assets/ladder/plot.js"), import("/assets/lib/dom.js")]).then(([plot, dom]) => {
      const root = document.createElement("div");
      dom.patch(root, plot.ratingCard(arguments[0], false));
      return [...root.querySelector("polyline").points].map(({ x, y }) => [x, y]);
    });
    """
    days_and_ratings = enumerate([("01", 1400), ("02", 1450), ("28", 1600)], 1)
    history = [
        {"games": games, "time": f"2030-01-{day}T00:00:00Z", "rating": rating, "deviation": 20}
        for games, (day, rating) in days_and_ratings
    ]
    points = page.run(script, history)
    assert len({y for _, y in points}) == 3
    assert all(x1 == x2 or y1 == y2 for (x1, y1), (x2, y2) in itertools.pairwise(points))


def test_names_and_shares_are_whole_on_a_phone(page, contest):
    name = "The Extraordinarily Long-Winded Team From Worcester"
    keys = KEYS.replace("keys.alice", f'keys."{name}"')
    server = contest(keys + ladder_table(bots=["minimax"], pause="1h"), "--public")
    server.join(name, key=ALICE, choose=lambda _: "nonsense")
    with page.on_a_phone():
        open_as(page, server, "/ladders/main", ORGANIZER)
        page.expect(".heading", "2 games rated")
        assert page.cut_off(".ranking :is(th, td), .ranking-card .scroll") == []
        page.click(".ranking a", "minimax")
        page.expect(".opponents")
        assert cells(page, ".opponents tbody tr") == [[name, "2", "0", "0", "100%"]]
        assert page.cut_off(".opponents :is(th, td)") == []
        for path, selector in [("/bots/minimax", RESULTS), ("/keys", ".key")]:
            page.open(server.url + path)
            page.expect(selector)
            assert page.run(LOW_CONTRAST_TEXTS) == []
            assert page.run("return document.documentElement.scrollWidth") <= 390
