"""A Chromium page that opens reports."""

import os
import shutil
from functools import cache

import pytest

from rootscreen_plugin.report.html import render_report


@cache
def render_cached_report(make_analysis):
    return render_report(make_analysis())


@pytest.fixture(scope="module")
def browser_page():
    sync_api = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")
    if not (chromium := os.environ.get("CHROMIUM") or shutil.which("chromium")):
        pytest.skip("needs chromium on PATH, or its path in CHROMIUM")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()


@pytest.fixture
def open_report(browser_page, tmp_path):
    """Open a report. The test fails on any script error or network request."""
    errors = []
    listeners = {
        "pageerror": lambda error: errors.append(error),
        "console": lambda message: message.type == "error" and errors.append(message.text),
        "request": lambda r: r.url.startswith(("file:", "data:", "blob:")) or errors.append(r.url),
    }

    def load_page(make_analysis, width=1280):
        file = tmp_path / f"{make_analysis.__name__}.html"
        file.write_text(render_cached_report(make_analysis), encoding="utf-8")
        browser_page.set_viewport_size({"width": width, "height": 800})
        browser_page.goto(file.as_uri())
        return browser_page

    for event, listener in listeners.items():
        browser_page.on(event, listener)
    yield load_page
    for event, listener in listeners.items():
        browser_page.remove_listener(event, listener)
    assert not errors
