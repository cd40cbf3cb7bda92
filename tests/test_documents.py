import json
import socket

import numpy as np
import pytest
from browsing import chromium
from conftest import ASTRONAUT, ROOT, assert_refused, run
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import foveate
from foveate import InputError
from foveate.documents.pdf_paragraphs import Line, paragraphs_of
from foveate.reading.layout import load_layout

pypdfium2 = pytest.importorskip("pypdfium2")

TEXTS = (ROOT / "examples/texts/bread.txt").read_text().strip().split("\n\n")
STYLE = "body { margin: 0 } p, li { margin: 0 100px 20px; height: 300px } ul { margin: 0; padding: 0 }"
PAGE = """<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="page_files/style.css">
<meta http-equiv="refresh" content="0; url=elsewhere.html">
<nav style="position: absolute"><p>Menu</p></nav><p>Caf\u00e9 <b>one</b></p><p hidden>Hidden</p>
<ul><li style="margin-inline: 0"><p class="inner">Two</p></li></ul><p>Three</p><p> </p>
<script>document.body.innerHTML = ""</script>"""
PRINTED = {
    "spaced": "",
    "indented": "p { margin: 0; text-indent: 2em; text-align: justify }",
    "columns": "body { columns: 2; font-size: 13px } p { break-inside: avoid }",
    "pages": "p { break-after: page; line-height: 2 }",
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A saved page, the same as one file, and PDFs as a browser prints them."""
    folder = tmp_path_factory.mktemp("documents")
    (folder / "page_files").mkdir()
    (folder / "page_files/style.css").write_text(STYLE)
    (folder / "page.html").write_text(PAGE, encoding="utf-8")
    (folder / "still.html").write_text(PAGE.replace("refresh", "x"), encoding="utf-8")
    with chromium() as browser:
        page = browser.new_page(java_script_enabled=False)
        page.route("**/*", lambda route: route.fulfill(path=folder / route.request.url.split("/", 3)[3]))
        page.goto("http://saved.test/still.html")
        snapshot = page.context.new_cdp_session(page).send("Page.captureSnapshot")["data"]
        (folder / "page.mhtml").write_bytes(snapshot.encode())
        for name, style in PRINTED.items():
            text = "".join(f"<p>{words}</p>" for words in TEXTS)
            page.set_content(f"<style>body {{ margin: 60px }} {style}</style><h1>Bread</h1>{text}")
            page.pdf(path=folder / f"{name}.pdf")
    return folder


@pytest.mark.parametrize(("name", "scale"), [("page.html", 1), ("page.mhtml", 1.5)])
def test_a_saved_page_gives_its_visible_paragraphs_in_screen_pixels(made, tmp_path, name, scale):
    outputs = "--out", tmp_path / "page.json", "--preview", tmp_path / "page.png"
    result = run(
        "layout", made / name, "--viewport", "1200x600", "--at", "0,130", "--scale", scale, *outputs, "--json"
    )
    layout = load_layout(tmp_path / "page.json")
    assert json.loads(result.stdout) == layout.to_dict()
    assert [paragraph.text for paragraph in layout.paragraphs] == ["Caf\u00e9 one", "Two", "Three"]
    expected = [[100 * scale, 320 * n * scale, 1200 - 200 * scale, 300 * scale] for n in range(3)]
    np.testing.assert_allclose(layout.boxes, expected)
    assert (layout.viewport, layout.height) == ((0, 130, 1200, 600), 1280 * scale)
    with Image.open(tmp_path / "page.png") as preview:
        assert preview.size == (1200, layout.height)
        assert (
            preview.getpixel((600, int(800 * scale)))
            != preview.getpixel((600, int(1100 * scale)))
            == (255, 255, 255)
        )


@pytest.mark.parametrize(
    ("body", "boxes"),
    [
        (
            '<div style="height: 30px; overflow: hidden"><p>{0}</p><p>{0}</p></div><p>{0}</p>',
            [(0, 0, 30), (0, 30, 40)],
        ),
        (
            '<div style="columns: 2; gap: 0"><p style="white-space: pre">a\nb\nc\nd</p></div>',
            [(0, 0, 40), (400, 0, 40)],
        ),
        ('<p style="position: fixed; bottom: 0">We use cookies.</p><p>{0}</p>', [(0, 0, 40)]),
        ("<div>{0}<br><br>{0}</div>", [(0, 0, 40), (0, 60, 40)]),
        ("<ul><li>{0}<ul><li>{0}</ul></ul>", [(0, 0, 40), (0, 40, 40)]),
        ("<noscript><p>Turn scripts on.</p></noscript><p>{0}</p>", [(0, 0, 40)]),
    ],
    ids=["clipped", "columns", "banner", "breaks", "lists", "noscript"],
)
def test_boxes_are_where_a_reader_saw_text(made, tmp_path, body, boxes):
    style = "<!doctype html><style>* { margin: 0; padding: 0; font: 16px/20px monospace }</style><body>"
    (tmp_path / "page.html").write_text(style + body.format("Enough words for two lines. " * 4))
    found = foveate.make_layout(tmp_path / "page.html", "800x600").layout.boxes
    np.testing.assert_allclose(found[:, [0, 1, 3]], boxes, atol=3)


def test_a_selector_picks_the_paragraphs(made):
    [paragraph] = foveate.make_layout(made / "page.html", "1200x600", selector=".inner").layout.paragraphs
    assert paragraph.text == "Two"
    for selector, words in ("p[", "give CSS"), ("table", "no paragraph"):
        with pytest.raises(InputError, match=words):
            foveate.make_layout(made / "page.html", "1200x600", selector=selector)


def test_a_page_reaches_no_host_and_a_missing_style_is_refused(made, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as host:
        url = f"http://127.0.0.1:{host.getsockname()[1]}"
        (tmp_path / "page.html").write_text(
            f'<link rel="preconnect" href="{url}"><link rel="stylesheet" href="{url}/s.css"><p>Words</p>'
            f'<img src="{url}/a.png"><iframe src="{url}"></iframe>'
        )
        with pytest.raises(InputError, match=r"s\.css.*not saved"):
            foveate.make_layout(tmp_path / "page.html", "800x600")
        assert foveate.make_layout(tmp_path / "page.html", "800x600", allow_missing=True).layout.paragraphs
        host.setblocking(False)
        with pytest.raises(BlockingIOError):
            host.accept()


def assert_boxes_hold_the_ink(result, least):
    ink, inside = np.asarray(result.backdrop.convert("L")) < 128, 0
    for x, y, width, height in result.layout.boxes.round().astype(int):
        own = ink[y - 1 : y + height + 1, x - 1 : x + width + 1]
        assert all(edge.any() for edge in (own[:12], own[-12:], own[:, :4], own[:, -4:]))
        inside += own.sum()
    assert inside > least * ink.sum()


@pytest.mark.parametrize("name", PRINTED)
def test_a_pdf_gives_its_paragraphs_where_they_are_drawn(made, name):
    result = foveate.make_layout(made / f"{name}.pdf", "1600x900", page_width=1000, preview=True)
    assert [paragraph.text for paragraph in result.layout.paragraphs] == TEXTS
    assert_boxes_hold_the_ink(result, 0.85)


def test_a_turned_and_cropped_pdf_is_measured_as_it_is_shown(made, tmp_path):
    with pypdfium2.PdfDocument(made / "spaced.pdf") as source, pypdfium2.PdfDocument.new() as document:
        sideways, page = source.page_as_xobject(0, document).as_pageobject(), document.new_page(792, 612)
        sideways.transform(pypdfium2.PdfMatrix().rotate(90, ccw=True).translate(792, 0))
        page.insert_obj(sideways)
        page.gen_content()
        page.set_rotation(90)
        page.set_cropbox(20, 30, 400, 590)
        document.save(tmp_path / "cropped.pdf")
    assert_boxes_hold_the_ink(foveate.make_layout(tmp_path / "cropped.pdf", "1000x900", preview=True), 0.85)


def test_a_footnote_mark_does_not_hide_a_paragraphs_end():
    lines = [
        Line(0, 0, 300, 10, "A line that goes"),
        Line(0, 12, 100, 22, "on.12"),
        Line(0, 24, 300, 34, "The next."),
    ]
    assert [text for _, text in paragraphs_of(lines)] == ["A line that goes on.12", "The next."]


@given(st.lists(st.tuples(*[st.integers(0, 60)] * 2, st.integers(1, 80), st.integers(4, 12)), max_size=25))
def test_any_lines_give_boxes_that_do_not_overlap_and_keep_all_text(places):
    lines = [Line(x, y, x + width, y + size, "Word.") for x, y, width, size in places]
    found = paragraphs_of(lines)
    assert sum(text.count("Word.") for _, text in found) == len(lines)
    for index, (a, _) in enumerate(found):
        assert min(a.width, a.height) > 0
        for b, _ in found[:index]:
            assert (
                min(a.x + a.width - b.x, b.x + b.width - a.x, a.y + a.height - b.y, b.y + b.height - a.y) <= 0
            )


def test_documents_that_cannot_be_measured_are_refused(made, tmp_path):
    with Image.open(ASTRONAUT) as picture:
        picture.save(tmp_path / "scan.pdf")
    (tmp_path / "cut.pdf").write_bytes((made / "spaced.pdf").read_bytes()[:300])
    for document, arguments, words in [
        (tmp_path / "scan.pdf", [], "no text"),
        (tmp_path / "cut.pdf", [], "damaged"),
        (ASTRONAUT, [], "Layout page"),
        (made / "spaced.pdf", ["--scale", 2], "--page-width"),
        (made / "page.html", ["--out", made / "page.html"], "also an input"),
    ]:
        assert_refused(run("layout", document, "--viewport", "800x600", *arguments), words)
