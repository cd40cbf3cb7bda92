"""Samples at any rate, with gaps -> samples on one fixed grid, with short gaps filled.

The grid is the same for every tracker, so a live stream needs no rate and gives what its file would.
"""

import math
from typing import Any

import numpy as np

from foveate.gaze.compiling import compiled
from foveate.scanpath import Floats, Mask

STEP_MS = 2.0
# A gap is the time between two valid samples beyond the interval before it, which counts up to this.
LONGEST_INTERVAL_MS = 50.0
# The columns of a row: its number on the grid, and degrees on the screen and in the document.
TICK, X, Y, PAGE_X, PAGE_Y = range(5)
COLUMNS = 5
# Trackers write lost gaze as NaN, as a huge number, or as one of these for both x and y.
LOST_BEYOND, MARKERS = 30_000, (0.0, -1.0)

_STATE = np.dtype([(name, "f8") for name in ("latest", "time", "interval", "tick", "scroll_x", "scroll_y")])


def is_lost(x: Floats, y: Floats) -> Mask:
    inside = (x < LOST_BEYOND) & (x > -LOST_BEYOND) & (y < LOST_BEYOND) & (y > -LOST_BEYOND)
    lost: Mask = ~inside | ((x == y) & ((x == MARKERS[0]) | (x == MARKERS[1])))
    return lost


class Resampler:
    def __init__(self, pixels_per_degree: tuple[float, float], max_gap_ms: float) -> None:
        self._scale, self._max_gap_ms = pixels_per_degree, max_gap_ms
        self._state = np.array([(-math.inf, -math.inf, LONGEST_INTERVAL_MS, 0, 0, 0)], _STATE)
        self._previous = np.zeros(COLUMNS)

    def push(self, time_ms: Floats, x: Floats, y: Floats, scroll_x: Floats, scroll_y: Floats) -> Floats:
        """The rows of the grid up to the last valid sample."""
        longest = self._max_gap_ms + LONGEST_INTERVAL_MS
        covered = min(float(np.ptp(time_ms)) + longest, len(time_ms) * longest)
        rows = np.empty((int(covered / STEP_MS) + len(time_ms) + 1, COLUMNS))
        samples = time_ms, x, y, scroll_x, scroll_y
        return rows[: _resample(samples, self._scale, self._max_gap_ms, self._state, self._previous, rows)]


@compiled
def _resample(samples: Any, scale: Any, max_gap_ms: float, states: Any, previous: Any, rows: Any) -> int:
    time_ms, x, y, scroll_x, scroll_y = samples
    state, count, current = states[0], 0, np.empty(COLUMNS)
    for index in range(len(time_ms)):
        if math.isfinite(scroll_x[index]):
            state.scroll_x = scroll_x[index]
        if math.isfinite(scroll_y[index]):
            state.scroll_y = scroll_y[index]
        time = time_ms[index]
        if time < state.latest:
            continue
        state.latest = time
        inside = abs(x[index]) < LOST_BEYOND and abs(y[index]) < LOST_BEYOND
        if not inside or (x[index] == y[index] and x[index] in MARKERS):
            continue
        current[X], current[PAGE_X] = x[index] / scale[0], (x[index] + state.scroll_x) / scale[0]
        current[Y], current[PAGE_Y] = y[index] / scale[1], (y[index] + state.scroll_y) / scale[1]

        elapsed = time - state.time
        if elapsed > max_gap_ms + state.interval:
            # At least one number is skipped, which is how later stages know a gap.
            state.tick = max(math.ceil(time / STEP_MS), state.tick + (state.time > -math.inf))
        elif elapsed > 0:
            state.interval = min(elapsed, LONGEST_INTERVAL_MS)
        while state.tick * STEP_MS <= time:
            back = (time - state.tick * STEP_MS) / elapsed if elapsed > 0 else 0.0
            rows[count, TICK] = state.tick
            for column in range(X, COLUMNS):
                rows[count, column] = current[column] + back * (previous[column] - current[column])
            count += 1
            state.tick += 1
        state.time = time
        for column in range(X, COLUMNS):
            previous[column] = current[column]
    return count
