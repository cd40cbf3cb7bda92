"""Real Chromium, which can reach only the loopback address."""

from contextlib import contextmanager

import pytest

from foveate import SetupError
from foveate.documents.web_page import launch

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=15_000)

LOOPBACK_ONLY = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-quic",
]


@contextmanager
def chromium():
    with playwright.sync_playwright() as driver:
        try:
            browser = launch(driver, LOOPBACK_ONLY)
        except SetupError as error:
            pytest.skip(str(error))
        with browser:
            yield browser


@contextmanager
def page_in(browser):
    """It fails on a script's error, and on any request to another host."""
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        local = "http://127.0.0.1:", "blob:", "data:", "file:"
        page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        yield page
    assert not faults


def downloaded(page, button):
    with page.expect_download() as waiting:
        page.locator(button).press("Enter")
    return waiting.value.path()


def drag(page, scale, start, end):
    """In the picture's pixels, of which `scale` is the width."""
    frame = page.locator("#stage").bounding_box()
    for (x, y), press in (start, page.mouse.down), (end, page.mouse.up):
        page.mouse.move(
            frame["x"] + x * frame["width"] / scale, frame["y"] + y * frame["width"] / scale, steps=3
        )
        press()
