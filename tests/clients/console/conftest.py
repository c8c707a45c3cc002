"""One headless Chromium for the suite, and a fresh tab for each test."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.console import Console
from harness.waiting import TIMEOUT_SECONDS

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # One name leads to the node, as after DNS rebinding. No other name leads anywhere.
    "--host-resolver-rules=MAP rebound.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
]

expect.set_options(timeout=TIMEOUT_SECONDS * 1000)


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a tab on a node's console. The options are those of Playwright's contexts."""
    opened = []

    def visit(node, **options):
        page = browser.new_page(timezone_id="UTC", reduced_motion="reduce", **options)
        page.set_default_timeout(TIMEOUT_SECONDS * 1000)
        opened.append(Console(page, node.http_url))
        return opened[-1]

    yield visit
    for console in opened:
        console.page.close()
    assert [mishap for console in opened for mishap in console.mishaps] == []


@pytest.fixture
def console(visit, node):
    return visit(node)
