"""Headless Chromium, with every step waiting for what it needs."""

import os
import shutil

from selenium import webdriver
from selenium.common.exceptions import ElementNotInteractableException, StaleElementReferenceException
from selenium.webdriver.common.by import By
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
        chromium, chromedriver = shutil.which("chromium"), shutil.which("chromedriver")
        assert chromium, "chromium is not on the PATH"
        assert chromedriver, "chromedriver is not on the PATH"
        options = webdriver.ChromeOptions()
        options.binary_location = chromium
        # Chromium does not start as root with its own sandbox on.
        for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(chromedriver))

    def open(self, url):
        self.driver.get(url)

    def errors(self):
        """Those in the console since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def find(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def until(self, condition, what):
        redrawn = [StaleElementReferenceException, ElementNotInteractableException]
        WebDriverWait(self.driver, 30, 0.05, redrawn).until(lambda _: condition(), what)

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

    def expect(self, selector, text=""):
        self.act(selector, lambda _: None, text)

    def expect_count(self, selector, count):
        self.until(lambda: len(self.find(selector)) == count, f"not {count} of {selector}")
