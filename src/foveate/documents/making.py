"""One way in for every kind of document."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from foveate.documents.showing import Backdrop, Showing
from foveate.errors import InputError
from foveate.files import check_json_output, open_input, write_json
from foveate.reading.layout import Layout, load_layout

MAX_MEGABYTES = 200
PAGES = (".html", ".htm", ".xhtml", ".mhtml", ".mht")


@dataclass(frozen=True)
class MadeLayout:
    layout: Layout
    backdrop: Backdrop | None = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        check_json_output(Path(path), [Path(self.layout.name)])
        write_json(Path(path), self.layout.to_dict())

    def save_preview(self, path: str | os.PathLike[str]) -> None:
        """The document with its boxes and their ids."""
        from foveate.documents.preview import save_preview

        if self.backdrop is None:
            raise InputError(f"{path}: no picture was kept; call make_layout with preview=True")
        save_preview(self.layout, self.backdrop, Path(path))


def make_layout(
    document: str | os.PathLike[str],
    viewport: str | Sequence[int],
    *,
    at: str | Sequence[float] = (0, 0),
    scale: float = 1.0,
    selector: str | None = None,
    allow_missing: bool = False,
    page_width: float | None = None,
    page_gap: float = 10,
    preview: bool = False,
) -> MadeLayout:
    """Measure the paragraphs of a saved web page or a PDF, as shown in `viewport` with its corner `at`.

    Sizes are screen pixels. For a web page, `scale` is the browser's zoom times the display's scaling, and
    `selector` picks the paragraphs. A PDF's pages are centred, `page_width` wide and `page_gap` apart.
    """
    path, showing = Path(document), Showing.checked(viewport, at, scale, page_width, page_gap)
    with open_input(path, MAX_MEGABYTES) as file:
        is_pdf = b"%PDF-" in file.read(1024) and path.suffix.lower() not in PAGES
    record: dict[str, Any]
    if is_pdf:
        from foveate.documents.pdf import measure_pdf

        if selector or allow_missing or scale != 1:
            raise InputError(f"{path}: a PDF takes no selector or scale; give its size with --page-width")
        record, backdrop = measure_pdf(path, showing, preview)
    elif path.suffix.lower() in PAGES:
        from foveate.documents.web_page import measure_page

        if page_width is not None:
            raise InputError(f"{path}: a web page takes no page width; give its zoom with --scale")
        record, backdrop = measure_page(path, showing, selector, allow_missing, preview)
    else:
        raise InputError(
            f"{path}: is no PDF or saved web page (.html, .mhtml); for a screenshot, run `foveate serve` and "
            "draw the boxes on its Layout page"
        )
    record["viewport"] = showing.viewport._asdict()
    return MadeLayout(load_layout(record, name=str(path)), backdrop)
