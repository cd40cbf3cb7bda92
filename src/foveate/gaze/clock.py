"""Trackers' clocks: their units, their rate, and steps back in time."""

import numpy as np

from foveate.errors import InputError
from foveate.scanpath import Floats

MS_PER_UNIT = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}
# From 2.5 Hz to 2.5 kHz. These are a thousand apart, so exactly one unit fits any interval between.
INTERVALS_MS = (0.4, 400.0)
# A sample that is this late was delayed on its way, and is left out. A longer step back is a new clock.
MAX_STEP_BACK_MS = 100.0
# No tracker means such a number, and arithmetic with it would overflow.
ABSURD = 1e30
MAX_TIME_MS = 366 * 24 * 3600e3
SHORTEST_INTERVAL_MS = 0.1
INTERVALS_LOOKED_AT = 100_000


def from_start(times: Floats, origin: float, ms_per_unit: float = 1.0, out: Floats | None = None) -> Floats:
    """Milliseconds, to the microsecond, so that a clock's origin and unit change no result."""
    elapsed: Floats = np.subtract(times, origin, out=out)
    elapsed *= ms_per_unit
    return elapsed.round(3, out=elapsed)


def usual_interval(times: Floats) -> float | None:
    """The median time between samples that differ in time."""
    steps = np.diff(times[:INTERVALS_LOOKED_AT])
    steps = steps[steps > 0]
    return float(np.median(steps)) if len(steps) else None


def fitting_unit(interval: float) -> str | None:
    least, most = INTERVALS_MS
    return next((unit for unit, ms in MS_PER_UNIT.items() if least <= interval * ms < most), None)


def check_order(times: Floats, latest: float) -> float:
    """Returns the latest time so far."""
    reached = np.maximum(np.maximum.accumulate(times), latest)
    if not np.isfinite(reached[-1]) or reached[-1] > MAX_TIME_MS:
        raise InputError("samples: a time is missing, or over a year from the first; give milliseconds")
    if (back := (reached - times).max()) > MAX_STEP_BACK_MS:
        raise InputError(f"samples: time runs backwards by {back:g} ms; make a new stream for each trial")
    return float(reached[-1])
