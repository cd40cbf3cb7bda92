"""How a document was shown, checked once for every interface."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image

from foveate.errors import InputError, within
from foveate.frames import Size, pixel_numbers
from foveate.scanpath import Box

VIEWPORT_SIDES = (100, 16_000)
# A preview is shrunk to fit these.
PREVIEW_PIXELS, PREVIEW_SIDE = 30_000_000, 60_000

Backdrop = Image.Image


class Showing(NamedTuple):
    viewport: Box
    scale: float
    page_width: float
    page_gap: float

    @classmethod
    def checked(
        cls,
        viewport: str | Sequence[int],
        at: str | Sequence[float],
        scale: float,
        page_width: float | None,
        page_gap: float,
    ) -> "Showing":
        size, (x, y) = Size.checked("viewport", viewport), pixel_numbers("at", at, "X,Y")
        least, most = VIEWPORT_SIDES
        if not least <= min(size) <= max(size) <= most:
            raise InputError(f"viewport {size}: is out of range; give sides from {least} to {most} pixels")
        if max(abs(x), abs(y)) > most:
            raise InputError(f"at {x:g},{y:g}: lies on no screen; give the viewport's corner in pixels")
        return cls(
            Box(x, y, *size),
            within("scale", scale, 0.25, 8),
            size.width if page_width is None else within("page width", page_width, least, most),
            within("page gap", page_gap, 0, 1000),
        )


def preview_scale(width: float, height: float) -> float:
    return min(1, math.sqrt(PREVIEW_PIXELS / width / height), PREVIEW_SIDE / max(width, height))
