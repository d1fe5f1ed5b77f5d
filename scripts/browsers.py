"""Headless browsers that keep off the network, for the tests and the benchmarks."""

import os

from selenium import webdriver

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def start_chromium(browser: str, driver: str) -> webdriver.Chrome:
    """Takes the paths of the two programs. It logs the console and every request."""
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    for flag in [*FLAGS, "--no-sandbox"] if os.geteuid() == 0 else FLAGS:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def start_firefox(browser: str, driver: str) -> webdriver.Firefox:
    """Takes the paths of the two programs. It can reach only numeric addresses."""
    options = webdriver.FirefoxOptions()
    options.binary_location = browser
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.proxy.type", 0)
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))
