"""Headless Chromium, with every step waiting for what it needs."""

import contextlib
import os
import re
import shutil

from selenium import webdriver
from selenium.common.exceptions import ElementNotInteractableException, StaleElementReferenceException
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1400,1000",
]


class Browser:
    def __init__(self):
        chromium = shutil.which("chromium")
        chromedriver = shutil.which("chromedriver")
        assert chromium, "chromium is not on the PATH"
        assert chromedriver, "chromedriver is not on the PATH"
        options = webdriver.ChromeOptions()
        options.binary_location = chromium
        # Chromium does not start as root with its own sandbox on.
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        for flag in FLAGS:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(chromedriver))

    def open(self, url):
        self.driver.get(url)

    def errors(self):
        """The console's errors since the last call, except the browser's own about failed or refused requests."""
        messages = [entry["message"] for entry in self.driver.get_log("browser")]
        return [message for message in messages if not re.search(r"net::ERR_|/(api|page)/.* status of", message)]

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def devtools(self, command, **parameters):
        return self.driver.execute_cdp_cmd(command, parameters)

    @contextlib.contextmanager
    def on_a_phone(self):
        self.devtools("Emulation.setDeviceMetricsOverride", width=390, height=844, deviceScaleFactor=1, mobile=True)
        self.devtools("Emulation.setTouchEmulationEnabled", enabled=True)
        try:
            yield
        finally:
            self.devtools("Emulation.setTouchEmulationEnabled", enabled=False)
            self.devtools("Emulation.clearDeviceMetricsOverride")

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map((it) => it.textContent)", selector)

    def cut_off(self, selector):
        """The texts of the matches that do not fit their boxes."""
        script = """
        const overflows = (it) => it.scrollWidth > it.clientWidth + 1 || it.scrollHeight > it.clientHeight + 1;
        return [...document.querySelectorAll(arguments[0])].filter(overflows).map((it) => it.textContent);
        """
        return self.run(script, selector)

    def box(self, selector):
        self.until(lambda: self.find(selector), f"no {selector}")
        return self.run("return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()", selector)

    def tap(self, selector):
        box = self.box(selector)
        point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        self.devtools("Input.dispatchTouchEvent", type="touchStart", touchPoints=[point])
        self.devtools("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def slow_click(self, selector):
        """Holds the button down for 100 ms, as people do."""

        def press(element):
            actions = ActionChains(self.driver, duration=0)
            actions.move_to_element(element).click_and_hold().pause(0.1).release().perform()

        self.act(selector, press)

    def value(self, selector):
        self.expect(selector)
        return self.find(selector)[0].get_attribute("value")

    def expect_change(self, selector, times=1):
        for _ in range(times):
            before = self.texts(selector)
            self.until(lambda before=before: self.texts(selector) != before, f"no change in {selector}")

    def find(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def until(self, condition, what):
        # A redraw can cause these at any moment, so they only mean "retry".
        ignored = [StaleElementReferenceException, ElementNotInteractableException]
        wait = WebDriverWait(self.driver, timeout=30, poll_frequency=0.05, ignored_exceptions=ignored)
        wait.until(lambda _: condition(), what)

    def act(self, selector, action, text=""):
        """Does `action` to the first match that has `text`."""

        def attempt():
            element = next((element for element in self.find(selector) if text in element.text), None)
            if element:
                action(element)
            return element

        self.until(attempt, f"no {selector} with {text!r}")

    def click(self, selector, text=""):
        self.act(selector, lambda element: element.click(), text)

    def type(self, selector, keys):
        self.act(selector, lambda element: element.send_keys(keys))

    def fill(self, selector, keys):
        self.type(selector, Keys.CONTROL + "a" + Keys.NULL + Keys.DELETE + keys)

    def expect(self, selector, text=""):
        self.act(selector, lambda _: None, text)

    def expect_count(self, selector, count):
        self.until(lambda: len(self.find(selector)) == count, f"not {count} of {selector}")
