"""Gaze in a tracker's own units -> pixels from the top-left."""

import numpy as np

from foveate.errors import InputError
from foveate.gaze.cleaning import is_lost
from foveate.gaze.screen import Screen
from foveate.scanpath import Floats


def looks_normalised(values: Floats) -> bool:
    """Whether valid coordinates run from 0 to 1."""
    return bool((values % 1).any() and (abs(values - 0.5) < 1.5).mean() > 0.9)


def to_pixels(x: Floats, y: Floats, screen: Screen, normalised: bool, origin: str, label: str) -> None:
    """In place."""
    if normalised or origin != "top-left":
        if screen.pixels is None:
            how = "runs from 0 to 1" if normalised else f"is counted from the {origin}"
            raise InputError(
                f"{label}: its gaze {how}, and it does not give the screen's size in pixels; "
                "add it, as in --screen 1920x1080"
            )
        width, height = screen.pixels
        if normalised:
            x *= width
            y *= height
        if origin == "centre":
            x += width / 2
        if origin != "top-left":
            np.subtract(height / 2 if origin == "centre" else height, y, out=y)
    lost = is_lost(x, y)
    x[lost] = y[lost] = np.nan
