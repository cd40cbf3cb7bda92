"""A saved web page, measured in a real browser by the script that live pages use."""

import io
import logging
import os
import shutil
from base64 import b64decode
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from PIL import Image

from foveate.documents.showing import Backdrop, Showing, preview_scale
from foveate.errors import InputError, SetupError, excerpt, require_extra

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page, Playwright, Request, Route

FINDING, MEASURING = (Path(__file__).parent / name for name in ("paragraphs.js", "saved_page.js"))
PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "microsoft-edge")
# Browsers that Playwright finds by itself; None is its own.
CHANNELS = ("chrome", "msedge", None)
# Neither the page nor the browser itself may reach any host.
OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--disable-quic"]
TIMEOUT_MS = 30_000

log = logging.getLogger(__name__)


def launch(playwright: "Playwright", arguments: list[str], headless: bool = True) -> "Browser":
    from playwright.sync_api import Error

    program = os.environ.get("FOVEATE_BROWSER") or next(filter(None, map(shutil.which, PROGRAMS)), None)
    # Chromium cannot start its sandbox as root.
    sandbox = not hasattr(os, "geteuid") or os.geteuid() != 0
    for channel in [None] if program else CHANNELS:
        try:
            return playwright.chromium.launch(
                executable_path=program,
                channel=channel,
                args=arguments,
                headless=headless,
                chromium_sandbox=sandbox,
            )
        except Error:
            continue
    cause = f"{program}: does not start" if program else "no browser was found"
    raise SetupError(f"{cause}; install Chrome, Edge or Chromium, or set FOVEATE_BROWSER to its path")


def measure_page(
    path: Path, showing: Showing, selector: str | None, allow_missing: bool, preview: bool
) -> tuple[dict[str, Any], Backdrop | None]:
    require_extra("layout", "playwright")
    from playwright.sync_api import Error, sync_playwright

    width, height = (round(side / showing.scale) for side in showing.viewport[2:])
    with sync_playwright() as playwright, launch(playwright, OFFLINE) as browser:
        # A saved page already holds what its scripts made.
        page = browser.new_page(
            viewport={"width": width, "height": height},
            device_scale_factor=showing.scale,
            java_script_enabled=False,
            offline=True,
        )
        page.set_default_timeout(TIMEOUT_MS)
        try:
            _load(page, path, allow_missing)
            page.evaluate(f"() => {{ {FINDING.read_text(encoding='utf-8')} }}")
            record, overlapped, scrolls_inside = page.evaluate(
                MEASURING.read_text(encoding="utf-8"), [selector, showing.scale]
            )
            if overlapped:
                log.warning("%r: %d paragraphs lie under others, and are left out.", str(path), overlapped)
            if scrolls_inside:
                log.warning(
                    "%r: its text scrolls inside a box, whose scroll the recording must give.", str(path)
                )
            if not record["paragraphs"]:
                raise InputError(
                    f"{path}: shows no paragraph{f' that fits {excerpt(selector)}' if selector else ''}; "
                    "name them with --selector, and save a page that scripts build as one file (.mhtml)"
                )
            return record, _picture(page, record, showing.scale) if preview else None
        except Error as error:
            if "not a valid selector" in error.message:
                raise InputError(
                    f"selector {excerpt(selector)}: cannot be read; give CSS, as in 'main p'"
                ) from None
            cause = error.message.splitlines()[0]
            raise InputError(f"{path}: the browser cannot show it ({cause}); save it again") from None


def _load(page: "Page", path: Path, allow_missing: bool) -> None:
    failed: list[Request] = []

    def serve(route: "Route") -> None:
        request = route.request
        if request.is_navigation_request() and request.frame == page.main_frame and page.url != "about:blank":
            route.abort("aborted")  # a refresh tag would leave the page
        elif urlsplit(request.url)[:2] == ("file", ""):
            route.continue_()
        else:
            route.abort()

    page.route("**/*", serve)
    page.on("requestfailed", lambda request: failed.append(request))
    page.goto(path.resolve().as_uri())
    page.evaluate("async () => { await document.fonts.ready }")
    styles = [request.url for request in failed if request.resource_type in ("stylesheet", "font")]
    if styles and not allow_missing:
        raise InputError(
            f"{path}: needs {excerpt(styles[0], 80)}, which was not saved with it, so its text would lie "
            "elsewhere; save it as a single file (.mhtml), or give --allow-missing and check the preview"
        )
    if pictures := sum(request.resource_type == "image" for request in failed):
        log.warning("%r: %d of its pictures were not saved with it; check the preview.", str(path), pictures)


def _picture(page: "Page", record: dict[str, Any], scale: float) -> Backdrop:
    """The browser shrinks it, so that a long page takes no more memory than a short one."""
    width, height = record["width"], record["height"]
    clip = {"x": 0, "y": 0, "width": width / scale, "height": height / scale}
    shot = page.context.new_cdp_session(page).send(
        "Page.captureScreenshot",
        {
            "clip": clip | {"scale": scale * preview_scale(width, height)},
            "captureBeyondViewport": True,
            "optimizeForSpeed": True,
        },
    )
    return Image.open(io.BytesIO(b64decode(shot["data"])))
