"""A layout's boxes, drawn on its document."""

from collections.abc import Iterable
from pathlib import Path

from PIL import ImageDraw, ImageFont

from foveate.documents.showing import Backdrop
from foveate.errors import InputError
from foveate.files import atomic_output, check_output
from foveate.reading.layout import Layout

OUTLINE, SHADE = (180, 83, 9), (245, 158, 11, 40)


def check_preview_path(path: Path, inputs: Iterable[Path]) -> None:
    if path.suffix.lower() != ".png":
        raise InputError(f"{path}: the preview is a PNG; end its name in .png")
    check_output(path, inputs)


def save_preview(layout: Layout, backdrop: Backdrop, path: Path) -> None:
    check_preview_path(path, [Path(layout.name)])
    picture, scale = backdrop.convert("RGB"), backdrop.width / layout.width
    pen, font = ImageDraw.Draw(picture, "RGBA"), ImageFont.load_default(max(picture.width / 90, 9))
    for paragraph, (x, y, width, height) in zip(layout.paragraphs, layout.boxes * scale, strict=True):
        pen.rectangle((x - 2, y - 2, x + width + 2, y + height + 2), SHADE, OUTLINE, 2)
        label = paragraph.id[:16]
        corner = max(x - pen.textlength(label, font) - 8, 2), y
        pen.text(corner, label, OUTLINE, font, stroke_width=2, stroke_fill="white")
    with atomic_output(path) as file:
        picture.save(file, "PNG", compress_level=1)
