"""How good a trial's data is."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from foveate.gaze.cleaning import LONGEST_INTERVAL_MS
from foveate.gaze.clock import usual_interval
from foveate.gaze.compiling import compiled
from foveate.gaze.recording import Trial
from foveate.gaze.settings import Settings
from foveate.gaze.stream import TimedFixation

# Webcams' intervals vary by half; one that is this many times the usual has a sample missing.
GAP_INTERVALS = 1.8


class Quality(NamedTuple):
    """`loss` is the share of the time without gaze: lost samples, and `gaps_ms` with no sample at all.

    `precision_deg` is the RMS distance between successive samples within fixations.
    """

    rate_hz: float | None
    loss: float
    gaps_ms: float
    precision_deg: float | None
    off_screen: int | None
    off_screen_ms: float | None
    backwards: int


def measure(trial: Trial, fixations: Sequence[TimedFixation]) -> Quality:
    interval, size = usual_interval(trial.time_ms) or 0.0, trial.screen.pixels
    spans = np.array([(f.start_ms, f.start_ms + f.duration_ms) for f in fixations] + [(math.inf, math.inf)])
    gaps, gap_ms, backwards, outside, pairs, squares = _tally(
        trial.time_ms,
        trial.x,
        trial.y,
        interval,
        spans,
        tuple(size or (0, 0)),
        trial.screen.pixels_per_degree,
    )
    steps = trial.samples - 1 - gaps - backwards
    sample_ms = (trial.duration_ms - gap_ms) / steps if interval and steps else 0.0
    missing_ms = gap_ms - gaps * sample_ms
    whole_ms = trial.samples * sample_ms + missing_ms
    return Quality(
        round(1000 / sample_ms, 1) if sample_ms else None,
        round(
            (trial.lost * sample_ms + missing_ms) / whole_ms if whole_ms else trial.lost / trial.samples, 4
        ),
        round(missing_ms, 1),
        round(math.sqrt(squares / pairs), 3) if pairs else None,
        outside if size else None,
        round(outside * sample_ms, 1) if size else None,
        backwards,
    )


def why_no_fixations(trial: Trial, quality: Quality, settings: Settings) -> str:
    if trial.lost == trial.samples:
        return "every sample is lost; check the calibration and the validity columns"
    if trial.duration_ms < settings.min_duration_ms:
        return f"the trial is shorter than the minimum duration of {settings.min_duration_ms:g} ms"
    if quality.rate_hz and 1000 / quality.rate_hz > settings.max_gap_ms + LONGEST_INTERVAL_MS:
        return (
            f"{quality.rate_hz:g} samples a second are too few; check the unit of time, and give raw samples"
        )
    if quality.loss > 0.5:
        return f"{quality.loss:.0%} of the gaze is lost, and what is left is never steady for long enough"
    remedy = "check the screen's size and distance" if settings.method == "auto" else "raise the threshold"
    return f"gaze is never steady for {settings.min_duration_ms:g} ms; {remedy}"


@compiled
def _tally(times: Any, x: Any, y: Any, interval: float, spans: Any, size: Any, scale: Any) -> Any:
    gaps = backwards = outside = pairs = fixation = 0
    gap_ms = squares = latest = 0.0
    for index in range(len(times)):
        outside += x[index] < 0 or y[index] < 0 or x[index] > size[0] or y[index] > size[1]
        step = times[index] - latest
        if step < 0:
            backwards += 1
            continue
        # A clock that counts whole milliseconds adds up to one to any interval.
        if step > max(GAP_INTERVALS * interval, interval + 1):
            gaps, gap_ms = gaps + 1, gap_ms + step
        while spans[fixation, 1] < times[index]:
            fixation += 1
        if index and latest >= spans[fixation, 0]:
            square = ((x[index] - x[index - 1]) / scale[0]) ** 2 + ((y[index] - y[index - 1]) / scale[1]) ** 2
            if square >= 0:
                pairs, squares = pairs + 1, squares + square
        latest = times[index]
    return gaps, gap_ms, backwards, outside, pairs, squares
