"""foveate layout"""

import json
from pathlib import Path
from typing import Annotated

import typer

from foveate.cli.common import Json
from foveate.errors import printable
from foveate.files import check_json_output

EXCERPT = 60


def layout(
    document: Annotated[Path, typer.Argument(metavar="DOCUMENT", help="A saved web page or a PDF.")],
    viewport: Annotated[
        str,
        typer.Option(metavar="WxH", help="The area that showed it, in screen pixels, without scroll bars."),
    ],
    at: Annotated[str, typer.Option(metavar="X,Y", help="That area's corner on the screen.")] = "0,0",
    out: Annotated[Path | None, typer.Option(metavar="OUT.json", help="Write the layout.")] = None,
    preview: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw its boxes.")] = None,
    scale: Annotated[float, typer.Option(help="Web page: the zoom times the display's scaling.")] = 1.0,
    selector: Annotated[
        str | None, typer.Option(metavar="CSS", help="Web page: which elements are paragraphs.")
    ] = None,
    allow_missing: Annotated[
        bool, typer.Option("--allow-missing", help="Web page: go on without a style sheet or font.")
    ] = False,
    page_width: Annotated[
        float | None, typer.Option(metavar="PX", help="PDF: a page's width (default: the viewport's).")
    ] = None,
    page_gap: Annotated[float, typer.Option(metavar="PX", help="PDF: the space between pages.")] = 10,
    as_json: Json = False,
) -> None:
    """Measure a document's paragraphs, for `foveate relevance score --layout`.

    \b
    Examples:
      foveate layout article.html --viewport 1920x950 --at 0,130 --out page.json --preview page.png
      foveate layout paper.pdf --viewport 1920x1080 --page-width 1200 --out page.json
    For a screenshot, run `foveate serve` and draw the boxes on its Layout page.
    """
    from foveate.documents.making import make_layout
    from foveate.documents.preview import check_preview_path
    from foveate.tables import aligned

    for path, check in (out, check_json_output), (preview, check_preview_path):
        if path is not None:
            check(path, [document])
    made = make_layout(
        document,
        viewport,
        at=at,
        scale=scale,
        selector=selector,
        allow_missing=allow_missing,
        page_width=page_width,
        page_gap=page_gap,
        preview=preview is not None,
    )
    if preview is not None:
        made.save_preview(preview)
    if out is not None:
        made.save(out)
    table = [["paragraph", "x", "y", "width", "height", "text"]]
    for name, box, text in made.layout.paragraphs:
        words = " ".join((text or "").split())[:EXCERPT]
        table.append([printable(name[:40]), *(f"{number:.0f}" for number in box), printable(words)])
    print(json.dumps(made.layout.to_dict()) if as_json else aligned(table))
