"""A server with a dashboard, and the steps that tests of its pages share."""

import contextlib
import json
import shlex
import urllib.request

from selenium.webdriver.common.keys import Keys

from proxy import Proxy
from support import REFEREE, running

LONG_TIME_CONTROL = {"moveTimeout": "600s"}
RESULTS = ".results tbody tr"

# The texts whose contrast with the background behind them is under 4.5:1, by WCAG's formula.
LOW_CONTRAST_TEXTS = """
const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
const linear = (value) => (value <= 10 ? value / 3294 : ((value / 255 + 0.055) / 1.055) ** 2.4);
const luminance = ([red, green, blue]) => 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue) + 0.05;
const backgroundOf = (element) => {
  if (element.matches(".stone.filled")) return channels(getComputedStyle(element).color);
  const colour = channels(getComputedStyle(element).backgroundColor);
  return colour[3] === 0 ? backgroundOf(element.parentElement) : colour;
};
const hasText = (element) => [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
return [...document.querySelectorAll("body *")].filter(hasText).filter((element) => {
  const style = getComputedStyle(element);
  const foreground = channels(element instanceof SVGElement ? style.fill : style.color);
  const [darker, lighter] = [luminance(foreground), luminance(backgroundOf(element))].sort((a, b) => a - b);
  return lighter / darker < 4.5 || style.opacity !== "1";
}).map((element) => element.textContent);
"""


@contextlib.contextmanager
def dashboard(*flags, web="127.0.0.1:0", env=None):
    """Runs a server, and yields its dashboard's URL."""
    command = [REFEREE, "serve", "--listen", "127.0.0.1:0", "--web", web, "--shutdown-grace", "0", *flags]
    with running(*command, env=env) as output:
        output.readline()
        yield output.readline().split()[-1]


@contextlib.contextmanager
def through_a_proxy(url):
    with Proxy(url.removeprefix("http://")) as proxy:
        yield proxy, f"http://{proxy.address}"


def shell_bot(name, script):
    """The flags that give a server this bot."""
    return ["--bot", f"{name}={shlex.join(['sh', '-c', script])}"]


def call(url, method, key=None, **message):
    headers = {"authorization": f"Bearer {key}"} if key else {}
    request = urllib.request.Request(f"{url}/api/{method}", json.dumps(message).encode(), headers)
    with urllib.request.urlopen(request) as response:
        return json.load(response)


class Game:
    """A game between two remote players. The test plays both."""

    def __init__(self, url, names=("", ""), **request):
        self.url = url
        self.ply = 0
        players = {"player1": {"name": names[0]}, "player2": {"name": names[1]}}
        self.created = call(url, "CreateGame", **{"timeControl": LONG_TIME_CONTROL, **players, **request})
        self.id = self.created["game"]["id"]
        self.path = f"/games/{self.id}"

    def play(self, *moves):
        for move in moves:
            token = self.created[f"player{self.ply % 2 + 1}Token"]
            call(self.url, "SubmitMove", gameId=self.id, seatToken=token, move=move, ply=self.ply)
            self.ply += 1
        return self

    def resign(self):
        call(self.url, "Resign", gameId=self.id, seatToken=self.created["player1Token"])
        return self


def start_tournament(url, agents, **request):
    """`agents` gives each name's bot. Returns the path of its page."""
    entries = [{"name": name, "bot": bot} for name, bot in agents.items()]
    request = {
        "agents": entries,
        "format": "TOURNAMENT_FORMAT_ROUND_ROBIN",
        "timeControl": LONG_TIME_CONTROL,
        **request,
    }
    return "/tournaments/" + call(url, "CreateTournament", **request)["tournament"]["id"]


def scattered_moves(count):
    """Gomoku moves that never make five in a row."""
    return [f"{'abcdefghijklmno'[index % 15]}{index // 15 * 2 + 1}" for index in range(count)]


def sign_in(page, key):
    page.fill("input[name=key]", key + Keys.ENTER)


def expect_board(page, description):
    page.expect(f".stage svg[aria-label='Board. {description}']")


def fill_in_game(page, url, x="me", o="minimax", rules="tictactoe", **boxes):
    page.open(url)
    page.click(f".new-game select[name=rules] option[value={rules}]")
    for name, choice in [("x", x), ("o", o)]:
        page.click(f".new-game select[name={name}] option", choice)
    for name, text in boxes.items():
        page.fill(f".new-game input[name={name}]", text)


def start_game(page, url, *choices, **boxes):
    fill_in_game(page, url, *choices, **boxes)
    page.click("button", "Start game")


def pick(page, *points):
    for point in points:
        page.click(f".target[aria-label={point}]")
