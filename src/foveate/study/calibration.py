"""How far gaze lies from dots that the reader looked at."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from foveate.gaze.cleaning import LOST_BEYOND, is_lost
from foveate.gaze.screen import Screen

LEAST_SAMPLES, MOST_SAMPLES = 5, 20_000

_Pixels = Annotated[float, Field(ge=-LOST_BEYOND, le=LOST_BEYOND)]


class Dot(BaseModel):
    """In screen pixels. Lost gaze is null."""

    model_config = ConfigDict(allow_inf_nan=False)

    x: _Pixels
    y: _Pixels
    gaze: Annotated[list[tuple[float | None, float | None]], Field(max_length=MOST_SAMPLES)]


def measure_offset(dots: Sequence[Dot], screen: Screen, tolerance_degrees: float) -> dict[str, Any]:
    """The offset is gaze minus dot. The error is the mean distance, so offsets in two directions add up."""
    offsets = []
    for dot in dots:
        gaze = np.array(dot.gaze, float).reshape(-1, 2)
        valid = gaze[~is_lost(*gaze.T)]
        enough = len(valid) >= max(LEAST_SAMPLES, len(gaze) / 2)
        offsets.append((np.median(valid, axis=0) - (dot.x, dot.y)).round(1).tolist() if enough else None)
    seen = np.array([offset for offset in offsets if offset])
    x = y = error = None
    if len(seen):
        x, y = seen.mean(axis=0).round(1).tolist()
        error = round(float(np.hypot(*(seen / screen.pixels_per_degree).T).mean()), 2)
    return {
        "offset_x": x,
        "offset_y": y,
        "error_degrees": error,
        "missed": len(dots) - len(seen),
        "passed": error is not None and len(seen) == len(dots) and error <= tolerance_degrees,
        "dots": [
            {"x": dot.x, "y": dot.y, "offset": offset} for dot, offset in zip(dots, offsets, strict=True)
        ],
    }
