"""Fixations from samples as they come. A file is a stream that comes all at once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foveate.errors import InputError
from foveate.gaze import detectors
from foveate.gaze.cleaning import COLUMNS, PAGE_X, PAGE_Y, STEP_MS, Resampler, X, Y
from foveate.gaze.clock import ABSURD, SHORTEST_INTERVAL_MS, check_order, from_start
from foveate.gaze.detectors import COUNT, FIRST, LAST, NOISE_STEPS, RUN, Memory
from foveate.gaze.screen import Screen
from foveate.gaze.settings import Settings
from foveate.scanpath import Floats

SAMPLES_AT_ONCE = 16_384


class TimedFixation(NamedTuple):
    """`x` and `y` are screen pixels; adding the mean scroll gives the place in the document."""

    start_ms: float
    duration_ms: float
    x: float
    y: float
    scroll_x: float
    scroll_y: float


class FixationStream:
    """One trial's samples, in chunks of any size, give exactly the fixations of its file.

    `options` are those of `detect_fixations`. Times run from the first sample.

    >>> stream = FixationStream("1920x1080")
    >>> stream.push([0, 50, 100, 150], x=[400] * 4, y=[300] * 4)
    []
    >>> stream.finish()
    [TimedFixation(start_ms=0.0, duration_ms=150.0, x=400.0, y=300.0, scroll_x=0.0, scroll_y=0.0)]
    """

    def __init__(
        self, screen: Screen | str | None = None, settings: Settings | None = None, **options: Any
    ) -> None:
        if settings and options:
            raise InputError(f"{next(iter(options))}: cannot apply beside settings; give one or the other")
        settings = settings or Settings.checked(**options)
        known = screen if isinstance(screen, Screen) else Screen.checked(screen)
        self._scale, self._limits = known.pixels_per_degree, settings.thresholds
        self._resampler, self._memory = Resampler(self._scale, settings.max_gap_ms), Memory.empty()
        self._detect = detectors.by_dispersion if settings.method == "idt" else detectors.by_velocity
        self._ahead = int(self._limits.min_steps if settings.method == "idt" else self._limits.half_window)
        # The rows that detection still needs, and how many of them it has passed.
        self._rows: Floats = np.empty((0, COLUMNS))
        self._passed = 0
        self._origin: float | None = None
        self._latest, self._samples, self._finished = 0.0, 0, False

    def push(
        self,
        time_ms: ArrayLike,
        x: ArrayLike,
        y: ArrayLike,
        scroll_x: ArrayLike | None = None,
        scroll_y: ArrayLike | None = None,
    ) -> list[TimedFixation]:
        """Take one sample or many, and return the fixations that are now complete.

        Gaze is in pixels, and lost as NaN, None or (0, 0). Scroll that is not given stays as it was.
        A refused chunk changes nothing.
        """
        if self._finished:
            raise InputError("stream: is finished; make a new one for the next trial")
        try:
            times = np.atleast_1d(np.asarray(time_ms, float))
            columns = [np.asarray(column, float) for column in (x, y, scroll_x, scroll_y)]
            if times.ndim != 1 or any(c.shape != times.shape and c.ndim for c in columns):
                raise ValueError
        except (TypeError, ValueError, OverflowError):
            raise InputError(
                "samples: cannot be read; give time_ms, x and y as numbers of one length"
            ) from None
        if not len(times):
            return []
        if any((abs(column) > ABSURD).any() for column in (times, *columns[2:])):
            raise InputError("samples: a time or a scroll is out of range; give milliseconds and pixels")
        origin = times[0] if self._origin is None else self._origin
        parts = [slice(first, first + SAMPLES_AT_ONCE) for first in range(0, len(times), SAMPLES_AT_ONCE)]
        latest = self._latest
        for part in parts:
            latest = check_order(from_start(times[part], origin), latest)
        samples = self._samples + len(times)
        if samples > 100 and 0 < latest < samples * SHORTEST_INTERVAL_MS / 2:
            raise InputError(f"samples: {samples} span only {latest:g} ms; give the time in milliseconds")
        self._origin, self._latest, self._samples = origin, latest, samples

        fixations = []
        for part in parts:
            clock = from_start(times[part], origin)
            values = (np.array(c[part]) if c.ndim else np.full(len(clock), c) for c in columns)
            self._rows = np.concatenate([self._rows, self._resampler.push(clock, *values)])
            fixations += self._advance(len(self._rows) - self._ahead)
        return fixations

    def finish(self) -> list[TimedFixation]:
        """End the trial, and return its last fixations."""
        self._finished = True
        fixations, runs = self._advance(len(self._rows)), np.empty((2, RUN))
        return fixations + self._fixations(runs[: detectors.flush(self._limits, self._memory, runs)])

    def _advance(self, stop: int) -> list[TimedFixation]:
        if stop <= self._passed:
            return []
        runs = np.empty((int((stop - self._passed) / self._limits.min_steps) + 3, RUN))
        count = self._detect(self._rows, self._passed, stop, self._limits, self._memory, runs)
        self._passed = min(stop, NOISE_STEPS)
        self._rows = self._rows[stop - self._passed :]
        return self._fixations(runs[:count]) if count else []

    def _fixations(self, runs: Floats) -> list[TimedFixation]:
        starts = runs[:, FIRST] * STEP_MS
        durations = np.minimum((runs[:, LAST] + 1) * STEP_MS, self._latest) - starts
        screen, page = (runs[:, pair] / runs[:, [COUNT]] * self._scale for pair in ([X, Y], [PAGE_X, PAGE_Y]))
        table = np.column_stack([starts, durations, screen, page - screen]).round(2)
        return list(map(TimedFixation._make, table.tolist()))
