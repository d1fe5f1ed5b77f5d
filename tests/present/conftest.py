import contextlib
import functools

import pytest
from pages import Page, served
from support import browser


@pytest.fixture(scope="module")
def started_browser():
    """Starts each browser on first need."""
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda name: stack.enter_context(browser(name)))


@pytest.fixture(params=["chromium-disk", "firefox-server"])
def page(request, started_browser, tmp_path_factory):
    """A server has each site below a path, as GitHub Pages does."""
    name, source = request.param.split("-")
    root = tmp_path_factory.getbasetemp()
    opened = Page(started_browser(name))
    if opened.is_chromium:
        opened.open("about:blank")
        opened.requests()
    with served(root) as address:
        if source == "server":
            opened.address_of = lambda file: f"{address}/{file.relative_to(root)}"
        yield opened
    if opened.is_chromium:
        assert opened.browser.get_log("browser") == []
        assert all(url.startswith(("file:", "data:", address)) for url in opened.requests())
