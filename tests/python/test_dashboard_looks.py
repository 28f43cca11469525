"""Every page fits a phone, and all its text can be read."""

import pytest

from dashboard import RESULTS, Game, dashboard, pick, shell_bot, start_game, start_tournament

# The texts whose contrast with the ground behind them is under 4.5:1, by WCAG's formula.
FAINT_TEXTS = """
const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
const linear = (value) => (value <= 10 ? value / 3294 : ((value / 255 + 0.055) / 1.055) ** 2.4);
const luminance = ([red, green, blue]) => 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue) + 0.05;
const groundOf = (element) => {
  const colour = channels(getComputedStyle(element).backgroundColor);
  return colour[3] === 0 ? groundOf(element.parentElement) : colour;
};
const hasText = (element) => [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
return [...document.querySelectorAll("body *")].filter(hasText).filter((element) => {
  const style = getComputedStyle(element);
  const ink = channels(element instanceof SVGElement ? style.fill : style.color);
  const [darker, lighter] = [luminance(ink), luminance(groundOf(element))].sort((a, b) => a - b);
  return lighter / darker < 4.5 || style.opacity !== "1";
}).map((element) => element.textContent);
"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_contrast_and_no_page_is_wider_than_a_phone(page, scheme):
    def check(selector, text=""):
        page.expect(selector, text)
        assert page.run(FAINT_TEXTS) == []
        assert page.run("return document.documentElement.scrollWidth") <= 390

    page.devtools("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
    with dashboard(*shell_bot("broken", "echo oops >&2; exit 1")) as url, page.on_a_phone():
        long_name = "W" * 200
        cup = start_tournament(url, {long_name: "minimax", "bob": "random", "cy": "broken"}, name=long_name)
        game = Game(url, (long_name, long_name)).play("a1", "b1")
        start_game(page, url, "me", "me")
        pick(page, "a1")
        page.click("button", "Resign")
        check(".prompt.yours")
        start_game(page, url, "me", "a friend")
        check(".invitation")
        start_game(page, url, "broken", "random")
        check("pre", "oops")
        for path, selector in [
            ("/", RESULTS),
            (f"{game.path}?ply=1", ".prompt.past"),
            (cup, ".news bdi"),
            ("/tournaments/", ".list a"),
        ]:
            page.open(url + path)
            check(selector)
    page.devtools("Emulation.setEmulatedMedia", features=[])
