"""Finding the photograph inside black borders."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

# Strict, so that the dim parts of a night scene stay.
BLACK = 8
# JPEG smears an edge over one colour block.
RINGING_PIXELS = 16


def content_bounds(image: Image.Image) -> tuple[int, int, int, int]:
    """Left, top, right, bottom of an RGB image without its borders. An all-black image is kept whole."""
    pixels = np.asarray(image)
    rows = np.flatnonzero(pixels.reshape(len(pixels), -1).max(axis=1) > BLACK)
    if not len(rows):
        return 0, 0, image.width, image.height
    columns = np.flatnonzero(pixels.max(axis=0).max(axis=1) > BLACK)
    left, top, right, bottom = int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1
    inner = pixels[top:bottom, left:right]
    sideways = inner.swapaxes(0, 1)
    return (
        left + _ringing(sideways),
        top + _ringing(inner),
        right - _ringing(sideways[::-1]),
        bottom - _ringing(inner[::-1]),
    )


def _ringing(lines: NDArray[np.uint8]) -> int:
    """How many of the first lines are black on average."""
    most = min(RINGING_PIXELS, len(lines) // 4)
    return next((index for index in range(most) if lines[index].mean() > BLACK), most)
