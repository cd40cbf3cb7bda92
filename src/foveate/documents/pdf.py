"""A PDF's pages, one below the other."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

from PIL import Image

from foveate.documents.pdf_paragraphs import HYPHEN, Line, paragraphs_of
from foveate.documents.showing import Backdrop, Showing, preview_scale
from foveate.errors import InputError, require_extra
from foveate.reading.layout import MAX_COORDINATE, MAX_PARAGRAPHS

MAX_PAGES, MAX_LINES, MAX_PAGE_POINTS = 500, 2000, 1_000_000
BETWEEN_PAGES = "#d1d5db"
# PDFium converts to whole pixels, so it is given a finer grid.
FINE, FAR = 100, 1000
LINE = re.compile(f"[^\\s{HYPHEN}](?:[^\r\n{HYPHEN}]*[^\\s{HYPHEN}])?{HYPHEN}?")


def measure_pdf(path: Path, showing: Showing, preview: bool) -> tuple[dict[str, Any], Backdrop | None]:
    require_extra("layout", "pypdfium2")
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(path) as document:
            return _measure(document, path, showing, preview)
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error)
        problem = "needs a password; save a copy without one" if locked else "is damaged; get a fresh copy"
        raise InputError(f"{path}: {problem}") from None


def _measure(
    document: Any, path: Path, showing: Showing, preview: bool
) -> tuple[dict[str, Any], Backdrop | None]:
    if len(document) > MAX_PAGES:
        raise InputError(f"{path}: has over {MAX_PAGES} pages; keep those that were read")
    sizes = [document.get_page_size(number) for number in range(len(document))]
    if not all(1 <= side <= MAX_PAGE_POINTS for size in sizes for side in size):
        raise InputError(f"{path}: is damaged, with a page of an impossible size; get a fresh copy")
    # Viewers show all pages at one zoom.
    zoom, width = (
        showing.page_width / max(size[0] for size in sizes),
        max(showing.viewport.width, showing.page_width),
    )
    height = sum(size[1] * zoom + showing.page_gap for size in sizes) - showing.page_gap
    if height > MAX_COORDINATE:
        raise InputError(f"{path}: is over {MAX_COORDINATE:,} pixels tall; keep the pages that were read")
    shrink = preview_scale(width, height)
    size = max(round(width * shrink), 1), max(round(height * shrink), 1)
    backdrop = Image.new("RGB", size, BETWEEN_PAGES) if preview else None

    paragraphs, top = [], 0.0
    for number, (page, (across, down)) in enumerate(zip(document, sizes, strict=True), start=1):
        left, lines = (width - across * zoom) / 2, list(islice(_lines(page, across, down), MAX_LINES + 1))
        if len(lines) > MAX_LINES:
            raise InputError(f"{path}: page {number}: has over {MAX_LINES:,} lines of text; leave it out")
        for index, (box, words) in enumerate(paragraphs_of(lines), start=1):
            place = left + box.x * zoom, top + box.y * zoom, box.width * zoom, box.height * zoom
            if min(place[2:]) >= 1:
                record = {name: round(value, 1) for name, value in zip(box._fields, place, strict=True)}
                paragraphs.append({"id": f"p{number}-{index}", **record, "text": words})
        if len(paragraphs) > MAX_PARAGRAPHS:
            raise InputError(f"{path}: has over {MAX_PARAGRAPHS:,} paragraphs; keep the pages that were read")
        if backdrop:
            backdrop.paste(page.render(zoom * shrink).to_pil(), (round(left * shrink), round(top * shrink)))
        page.close()
        top += down * zoom + showing.page_gap
    if not paragraphs:
        raise InputError(
            f"{path}: has no text, like a scan; run `foveate serve` and draw the boxes on its Layout page"
        )
    return {"width": width, "height": round(height, 1), "paragraphs": paragraphs}, backdrop


def _lines(page: Any, width: float, height: float) -> Iterator[Line]:
    """In the file's order, in points from the top-left of the page as it is shown: turned and cropped."""
    from pypdfium2 import PdfPosConv, raw

    text = page.get_textpage()
    convert = PdfPosConv(page, (0, 0, round(width * FINE), round(height * FINE), 0)).to_bitmap
    # Three points give the whole mapping, and each call into PDFium is slow.
    origin, *axes = (complex(*convert(*point)) / FINE for point in ((0, 0), (FAR, 0), (0, FAR)))
    across, up = ((axis - origin) / FAR for axis in axes)

    def shown(left: float, bottom: float, right: float, top: float) -> tuple[float, float, float, float]:
        a, b = origin + left * across + bottom * up, origin + right * across + top * up
        return min(a.real, b.real), min(a.imag, b.imag), max(a.real, b.real), max(a.imag, b.imag)

    # PDFium counts in UTF-16, so each half of a surrogate pair stands for itself here.
    units = "".join(map(chr, memoryview(text.get_text_range().encode("utf-16-le")).cast("H")))
    for match in LINE.finditer(units):
        first, last = (
            raw.FPDFText_GetCharIndexFromTextIndex(text, n) for n in (match.start(), match.end() - 1)
        )
        rects = (
            [text.get_rect(n) for n in range(text.count_rects(first, last - first + 1))] if first >= 0 else []
        )
        if not rects:
            continue
        lefts, bottoms, rights, tops = zip(*rects, strict=True)
        left, highest, right, lowest = shown(min(lefts), min(bottoms), max(rights), max(tops))
        # The type's own height, whichever letters there are, and whatever is raised or lowered.
        letters = (shown(*text.get_charbox(first + (last - first) * n // 4, loose=True)) for n in range(5))
        _, top, _, bottom = map(median, zip(*letters, strict=True))
        level = lowest - highest < 3 * (bottom - top)
        if level and right > 0 and left < width and bottom > 0 and top < height:
            words = match[0].encode("utf-16-le", "surrogatepass").decode("utf-16-le", "ignore")
            yield Line(left, top, right, bottom, words)
