import functools
import http.server
import json
import signal
import threading
import time

import numpy as np
import pytest
from browsing import chromium, downloaded, drag, expect, page_in
from conftest import ASTRONAUT, OBJECTS, ROOT
from PIL import Image
from serving import Server, say, serving
from test_live import PAGE, RECORDING, verdicts
from test_study import rows_of, study_file

import foveate
from foveate.frames import Size
from foveate.reading.layout import load_layout
from foveate.reading.simulation import simulate_reading

MARKUP = "<img src=x onerror=alert(1)>"
TEXT = (ROOT / "examples/texts/lighthouses.txt").read_text()


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with page_in(browser) as opened:
        yield opened


class Eyes:
    """A tracker, whose simulated reader follows the paragraphs wherever they are on the screen."""

    def __init__(self, page, socket):
        self.page, self.socket, self.now = page, socket, 0
        page.evaluate(
            "window.heard = 0; void Foveate.tracker(({time_ms}) => (heard += time_ms.length), () => {})"
        )
        self.page.wait_for_timeout(200)

    def look(self, time_ms, x, y):
        heard = self.page.evaluate("heard")
        say(self.socket, "samples", time_ms=(self.now + time_ms).tolist(), x=x.tolist(), y=y.tolist())
        self.now += time_ms[-1] + 17
        self.until(lambda: self.page.evaluate("heard") >= heard + len(time_ms))
        self.page.wait_for_timeout(40)

    def until(self, done, meanwhile=lambda: None):
        deadline = time.monotonic() + 60
        while not done():
            assert time.monotonic() < deadline
            meanwhile()

    def place_of(self, element):
        return element.evaluate(
            "(e) => { const b = e.getBoundingClientRect(), v = Foveate.view();"
            "return [...v.toScreen(b.x, b.y), b.width * v.scale, b.height * v.scale] }"
        )

    def read(self, element, again=False):
        element.evaluate("(e) => e.scrollIntoView({block: 'center'})")
        box = dict(zip(("x", "y", "width", "height"), self.place_of(element), strict=True))
        alone = load_layout({"width": 9000, "height": 9000, "paragraphs": [{"id": "1", **box}]})
        self.look(*simulate_reading(alone, Size(9000, 9000), int(self.now), ["1"] * again).part()[:3])


def test_the_search_page_predicts_moves_the_start_and_measures_regions(page, server, predictor):
    page.goto(server.url)
    page.set_input_files("#picture", ASTRONAUT)
    expect(page.locator("#target")).to_be_focused()
    page.keyboard.type("helmet\n")
    expect(page.locator("#summary")).to_contain_text("probability")
    x, y, width, height = OBJECTS["helmet"]
    drag(page, 512, (x, y), (x + width, y + height - 2))
    drag(page, 512, (100, 60), (100, 60))
    page.locator("#stage").press("ArrowRight")
    page.locator("#add").press("Enter")
    page.keyboard.press("Shift+ArrowLeft")
    expect(page.locator("#regions tr")).to_have_count(2)
    page.keyboard.press("Delete")
    expect(page.locator("#regions tr")).to_have_count(1)

    record = json.loads(downloaded(page, "#json").read_text())
    start, box = list(record["typical"][0].values())[:2], list(record["regions"][0].values())[:4]
    assert (start, box) == (pytest.approx([114, 60], abs=3), pytest.approx(OBJECTS["helmet"], abs=3))
    assert record == predictor.predict(ASTRONAUT, "helmet", start=start, regions=[box]).to_dict() | {
        "image": "astronaut.jpg"
    }
    expect(page.locator("#regions")).to_contain_text(f"{record['regions'][0]['time_ms']:.0f} ms")
    expect(page.locator("#path circle")).to_have_count(len(record["typical"]))
    assert downloaded(page, "#png").read_bytes().startswith(b"\x89PNG")

    page.locator("#target").clear()
    page.locator("#target").press("Enter")
    expect(page.locator("#title")).to_have_text("Free viewing")
    page.locator("#target").fill(MARKUP)
    page.locator("#target").press("Enter")
    expect(page.locator("#title")).to_contain_text(MARKUP)
    page.set_input_files("#picture", PAGE)
    expect(page.locator("#fault")).to_contain_text("not an image")


def replayed(page, server, recording, layout):
    page.goto(f"{server.url}/replay")
    page.set_input_files("[name=recording]", recording)
    page.set_input_files("[name=layout]", layout)
    page.select_option("#speed", "64")
    page.get_by_role("button", name="Play").press("Enter")
    expect(page.locator("#status")).to_have_text("Final result")
    return verdicts(json.loads(downloaded(page, "#json").read_text()))


def test_a_replay_ends_with_the_offline_result(page, server):
    assert replayed(page, server, RECORDING, PAGE) == verdicts(
        foveate.score_relevance(RECORDING, PAGE).to_records()
    )
    expect(page.locator(".emphasised")).to_contain_text("The beam carries")


def test_a_replay_of_gazere_ends_with_the_offline_result(page, server, real_reading):
    assert replayed(page, server, *real_reading) == verdicts(
        foveate.score_relevance(*real_reading).to_records()
    )


def test_the_reader_emphasises_through_scrolling_and_reflow_then_folds_and_exports(page, server):
    page.goto(f"{server.url}/reader")
    page.fill("#words", TEXT.replace("For centuries", MARKUP))
    page.check("[value=tracker]")
    page.get_by_role("button", name="Start reading").press("Enter")
    paragraphs = page.locator("#text p").all()
    with server.socket("/api/tracker") as socket:
        eyes = Eyes(page, socket)
        for index, paragraph in enumerate(paragraphs):
            eyes.read(paragraph, again=index == 1)
            if index == 0:
                page.set_viewport_size({"width": 700, "height": 600})
    expect(page.locator(".emphasised")).to_contain_text(MARKUP)
    expect(page.locator("#demonstration")).to_be_hidden()
    page.locator("#finish").press("Enter")
    expect(page.locator("#status")).to_have_text("Finished: 1 of 5 emphasised")
    passages = downloaded(page, "#export").read_text()
    assert (MARKUP in passages, "Satellite" in passages) == (True, False)

    page.select_option("#mode", "fold")
    folds = page.locator(".fold:visible")
    count = folds.count()
    expect(paragraphs[1]).to_be_visible()
    folds.first.press("Enter")
    expect(page.locator("#text p:visible")).to_have_count(5 - count + 1)


def test_folding_never_moves_the_text_that_is_being_read(page, server):
    page.goto(f"{server.url}/reader")
    page.fill("#words", f"{TEXT}\n{TEXT}".replace("\n\n", "\n"))
    page.check("[value=tracker]")
    page.get_by_role("button", name="Start reading").click()
    page.select_option("#mode", "fold")
    with server.socket("/api/tracker") as socket:
        eyes = Eyes(page, socket)
        for index, paragraph in enumerate(page.locator("#text p").all()[:9]):
            paragraph.evaluate("(e) => e.scrollIntoView({block: 'center'})")
            before = paragraph.bounding_box()
            eyes.read(paragraph, again=index in (2, 4))
            assert paragraph.bounding_box() == pytest.approx(before, abs=1.5)
    assert page.locator(".fold:visible").count()


def test_the_mouse_is_labelled_as_a_demonstration_and_gets_probabilities(page, server):
    page.goto(f"{server.url}/reader")
    page.set_input_files("#file", ROOT / "examples/texts/bread.txt")
    expect(page.locator("#rates")).to_contain_text("% of relevant")
    expect(page.locator("#words")).not_to_be_empty()
    page.get_by_role("button", name="Start reading").click()
    expect(page.locator("#demonstration")).to_be_visible()
    box = page.locator("#text p").first.bounding_box()
    for step in range(18):
        page.mouse.move(box["x"] + 50 + step % 6 * 110, box["y"] + 17 + step // 6 * 35)
        page.wait_for_timeout(180)
    expect(page.locator("#text p[data-chance$='%']")).to_have_count(1)


def test_a_study_measures_the_offset_and_survives_reloads_and_a_killed_server(page, tmp_path):
    (tmp_path / "a.txt").write_text(f"{MARKUP} {TEXT}")
    arguments = "--study", study_file(tmp_path, 'file = "a.txt"\npractice = true', 'file = "a.txt"')
    server = Server(*arguments)

    def press(name):
        expect(page.get_by_role("button", name=name, exact=True)).to_be_focused()
        page.keyboard.press("Enter")

    def stare(eyes, x, y):
        eyes.look(np.arange(6) * 17.0, np.full(6, x), np.full(6, y))

    def check(eyes):
        press("Check the calibration")
        place = "Foveate.view().toScreen(parseFloat(dot.style.left) || 9, parseFloat(dot.style.top) || 9)"
        eyes.until(
            page.locator("#offsets").count, lambda: stare(eyes, *np.add(page.evaluate(place), (12, -9)))
        )
        expect(page.locator("main")).to_contain_text("12 px right and 9 px up")
        press("Continue")

    def read(eyes):
        stare(eyes, 500, 300)
        press("Show the text")
        eyes.until(page.locator("#done").is_visible, lambda: stare(eyes, 500, 300))
        for index, paragraph in enumerate(page.locator("#text p").all()):
            eyes.read(paragraph, again=index == 2)
        eyes.until(
            page.locator("#done").is_hidden, lambda: (stare(eyes, 500, 300), page.keyboard.press("Enter"))
        )
        expect(page.locator(".rated").first).to_contain_text(MARKUP)

    def rate():
        expect(page.locator("[name=rating-0]").first).to_be_focused()
        for index in range(5):
            page.keyboard.press("Space" if index == 2 else "ArrowDown")
            page.keyboard.press("Tab")
        press("Save")

    try:
        page.goto(f"{server.url}/study")
        expect(page.locator("[name=reader]")).to_be_focused()
        page.keyboard.type("P01\n")
        expect(page.locator("#fault")).to_contain_text("No gaze")
        assert not list(tmp_path.glob("results/reader-*"))
        with server.socket("/api/tracker") as socket:
            eyes = Eyes(page, socket)
            stare(eyes, 500, 300)
            page.keyboard.press("Enter")
            check(eyes)
            read(eyes)
            rate()
            expect(page.locator("main")).to_contain_text("Trial 2 of 2")
            read(eyes)
        page.reload()
        expect(page.locator(".rated")).to_have_count(5)
    finally:
        server.stop(signal.SIGKILL)
    rate()
    expect(page.locator("#fault")).to_contain_text("No finished trial is lost")
    page.goto("about:blank")
    with serving(*arguments, port=server.port):
        page.goto(f"{server.url}/study")
        expect(page.locator("h1")).to_have_text("Thank you")

    [row] = rows_of(tmp_path / "results/trials.csv")
    assert [row[name] for name in ("reader", "position", "attempt", "offset_x", "problem")] == [
        "p01",
        "2",
        "1",
        "12.0",
        "",
    ]
    ratings = json.loads((tmp_path / "results" / row["ratings"]).read_text())
    best = max(
        foveate.score_relevance_trials(tmp_path / "results/trials.csv").to_records(),
        key=lambda r: r["probability"],
    )
    assert [name for name, relevant in ratings.items() if relevant] == [best["paragraph"]] == ["3"]


def test_boxes_drawn_on_a_screenshot_become_a_layout(page, server, tmp_path):
    Image.new("RGB", (1600, 2400), "white").save(tmp_path / "shot.png")
    page.set_viewport_size({"width": 1280, "height": 1400})
    page.goto(f"{server.url}/layout")
    page.set_input_files("#picture", tmp_path / "shot.png")
    expect(page.locator("#stage")).to_be_visible()
    drag(page, 1600, (1200, 700), (400, 500))
    drag(page, 1600, (400, 100), (1200, 600))
    page.check("[value=page]")
    page.click("#here")
    page.click("#save")
    expect(page.locator("#fault")).to_contain_text("overlap")
    drag(page, 1600, (1200, 600), (1200, 400))
    page.get_by_label("Read earlier: paragraph 2").press("Enter")
    saved = downloaded(page, "#save")
    layout = load_layout(saved)
    np.testing.assert_allclose(layout.boxes, [[400, 100, 800, 300], [400, 500, 800, 200]], atol=4)
    assert (layout.height, layout.viewport.height) == (2400, 1400)

    page.get_by_label("Remove paragraph 1").press("Enter")
    page.set_input_files("#existing", saved)
    expect(page.locator(".box")).to_have_count(2)


def test_the_api_page_lists_the_routes_and_the_study_page_says_how_to_start_one(page, server):
    page.goto(f"{server.url}/docs")
    expect(page.locator("#routes section").first).to_contain_text("p_present")
    page.get_by_role("link", name="Study").press("Enter")
    expect(page.locator("main")).to_contain_text("--study")


def test_another_sites_page_gets_relevance_only_if_its_origin_is_allowed(page, server, tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{site.server_port}"

        def visit(foveate_server):
            text = "".join(f"<p>{words}</p>" for words in TEXT.split("\n\n"))
            (tmp_path / f"{foveate_server.port}.html").write_text(
                f'<!doctype html><body style="font: 21px/1.65 serif; width: 33em">{text}<output></output>'
                f'<script src="{foveate_server.url}/foveate.js"></script>'
                "<script>const watcher = Foveate.watch("
                '{onUpdate: (update) => (document.querySelector("output").value = update.type)})</script>'
            )
            page.goto(f"{origin}/{foveate_server.port}.html")

        visit(server)
        expect(page.locator("output")).to_have_text("error")
        with serving("--allow-origin", origin) as allowing, allowing.socket("/api/tracker") as socket:
            visit(allowing)
            eyes = Eyes(page, socket)
            for index, paragraph in enumerate(page.locator("p").all()):
                eyes.read(paragraph, again=index == 3)
            page.evaluate("watcher.finish()")
            expect(page.locator("output")).to_have_text("result")
            expect(page.locator("[data-foveate=emphasised]")).to_contain_text("Neighbouring")
        site.shutdown()
