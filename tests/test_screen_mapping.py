"""foveate.js in a real window, against where a mark really is on a virtual screen."""

import json
import math
import os
import shutil
import subprocess

import numpy as np
import pytest
from browsing import LOOPBACK_ONLY, playwright
from PIL import ImageGrab

from foveate.server.app import SCRIPT

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ("Xvfb", "xdotool", "chromium"))), reason="needs Xvfb, xdotool and chromium"
)
WORDS = "Some words that wrap anew when the window changes. " * 8
# The mark is three quarters across its paragraph, and a quarter down.
PAGE = f"""<!doctype html><body style="margin: 40px; height: 3000px"><p>{WORDS}</p><p id="folded">{WORDS}</p>
<p id="read" style="position: relative">{WORDS}<i id="mark" style="position: absolute; left: 75%; top: 25%;
width: 8px; height: 8px; margin: -4px; background: #f0f"></i></p>"""


@pytest.fixture(scope="module")
def display():
    arguments = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "2400x1500x24"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as screen:
        yield f":{screen.stdout.readline().strip()}"
        screen.terminate()


def mark_on_screen(page, display):
    page.locator("#mark").evaluate("(mark) => mark.scrollIntoView({block: 'center'})")
    page.wait_for_timeout(700)
    rows, columns = np.nonzero((np.asarray(ImageGrab.grab(xdisplay=display)) == (255, 0, 255)).all(axis=2))
    return [columns.mean() + 0.5, rows.mean() + 0.5]


@pytest.mark.parametrize(("density", "zoom"), [(1, 1), (1.5, 1.25), (2, 0.75)])
def test_gaze_finds_its_place_under_scaling_zoom_a_moved_window_and_reflow(display, tmp_path, density, zoom):
    (tmp_path / "Default").mkdir()
    preferences = {"partition": {"default_zoom_level": {"x": math.log(zoom, 1.2)}}}
    (tmp_path / "Default/Preferences").write_text(json.dumps(preferences))
    (tmp_path / "page.html").write_text(PAGE)
    environment = os.environ | {"DISPLAY": display}
    window = [f"--force-device-scale-factor={density}", "--window-position=60,40", "--window-size=900,650"]
    with (
        playwright.sync_playwright() as driver,
        driver.chromium.launch_persistent_context(
            tmp_path,
            executable_path=shutil.which("chromium"),
            headless=False,
            no_viewport=True,
            args=LOOPBACK_ONLY + window,
            env=environment,
        ) as context,
    ):
        [page] = context.pages
        page.goto((tmp_path / "page.html").as_uri())
        for part in SCRIPT:
            page.add_script_tag(path=part)
        assert page.evaluate("devicePixelRatio") == pytest.approx(density * zoom)

        def assert_lands_on_the_mark(pixels):
            gaze = mark_on_screen(page, display)
            on_page = page.evaluate("([x, y]) => Foveate.view().toPage(x, y)", gaze)
            truth = page.evaluate(
                "{ const b = mark.getBoundingClientRect(); [b.x + 4 + scrollX, b.y + 4 + scrollY] }"
            )
            assert on_page == pytest.approx(truth, abs=pixels)
            placed = page.evaluate(
                "([x, y]) => (window.fixed ??= new Foveate.Page()).place({time_ms: [0], x: [x], y: [y]})",
                gaze,
            )
            layout = page.evaluate("fixed.layout")
            box, viewport = layout["paragraphs"][2], layout["viewport"]
            point = [placed[axis][0] - viewport[axis] + placed[f"scroll_{axis}"][0] for axis in "xy"]
            assert point == pytest.approx(
                [box["x"] + 0.75 * box["width"], box["y"] + 0.25 * box["height"]],
                abs=pixels * density * zoom * 1.5,
            )
            return gaze, [placed["x"][0], placed["y"][0]]

        gaze, recorded = assert_lands_on_the_mark(6)
        assert recorded == pytest.approx(gaze, abs=0.1)
        assert page.evaluate("Foveate.view().screen") == pytest.approx([2400, 1500], abs=2)

        devtools = context.new_cdp_session(page)
        bounds = {"left": 300, "top": 110, "width": 700, "height": 600}
        window_id = devtools.send("Browser.getWindowForTarget")["windowId"]
        devtools.send("Browser.setWindowBounds", {"windowId": window_id, "bounds": bounds})
        page.evaluate("folded.hidden = true")
        assert_lands_on_the_mark(6)

        for across in 350, 600, 900:
            place = (str(round(value * density)) for value in (across, 650))
            subprocess.run(["xdotool", "mousemove", *place], env=environment, check=True)
            page.wait_for_timeout(100)
        assert_lands_on_the_mark(2.5)
