"""Drives the dashboard in a browser."""

import contextlib
import functools
import http.server
import json
import threading
from pathlib import Path
from urllib.parse import urlencode

from selenium.webdriver import ActionChains
from support import wait_until


class Page:
    def __init__(self, browser, address_of=Path.as_uri):
        self.browser = browser
        self.address_of = address_of
        self.is_chromium = browser.name == "chrome"
        self.resize(1200)

    def resize(self, width, height=900):
        if not self.is_chromium:
            self.browser.set_window_size(width, 1000)
            return
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def open(self, site, **state):
        """Takes a site's folder and the state of a view, or a whole address."""
        self.browser.get("about:blank")
        if not isinstance(site, str):
            site = f"{self.address_of(site / 'index.html')}#{urlencode(state)}"
        self.browser.get(site)
        self.settle()

    def settle(self):
        frame = "requestAnimationFrame(() => setTimeout(arguments[0]))"
        wait_until(lambda: self.browser.execute_async_script(frame) or not self.all("[aria-busy]"))
        self.browser.execute_async_script(frame)

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.browser.execute_script(script, selector)

    def text(self, selector="main"):
        return self.texts(selector)[0]

    def column(self, table, number=1):
        return self.texts(f"table[aria-label={table}] td:nth-child({number})")

    def rows(self, table):
        script = """return [...document.querySelector(arguments[0]).tBodies[0].rows]
            .map(row => [...row.cells].map(cell => cell.textContent))"""
        return self.browser.execute_script(script, f"table[aria-label={table}]")

    def click(self, selector, text=""):
        index = next(i for i, found in enumerate(self.texts(selector)) if text in found)
        self.all(selector)[index].click()
        self.settle()

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()
        self.settle()

    def point_at(self, selector, index):
        target = self.all(selector)[index]
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'nearest'})", target)
        return ActionChains(self.browser, duration=0).move_to_element(target)

    def requests(self):
        events = (
            json.loads(entry["message"])["message"] for entry in self.browser.get_log("performance")
        )
        sent = (event for event in events if event["method"] == "Network.requestWillBeSent")
        return [event["params"]["request"]["url"] for event in sent]


@contextlib.contextmanager
def served(folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
