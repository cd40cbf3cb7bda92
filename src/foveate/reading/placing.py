"""A trial's fixations, placed on a layout."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foveate.errors import InputError
from foveate.gaze.quality import measure
from foveate.gaze.recording import Trial
from foveate.gaze.screen import Screen
from foveate.gaze.stream import FixationStream
from foveate.reading.layout import Layout
from foveate.scanpath import Box, Floats

# Detection takes a column to be this wide, as in the training data, so that only the layout sets its scale.
COLUMN_DEGREES = 23.0
# These are in columns' widths. A jump of SWEEP begins a new pass over a line.
MARGIN, SWEEP = 0.06, 0.45
LINE_RANGE, USUAL_LINE = (1 / 150, 1 / 6), 1 / 20
MAX_FIXATIONS = 200_000


@dataclass(frozen=True, eq=False)
class Placed:
    """`points` are in the document; `paragraphs` has each one's index, or -1 if it is off the text."""

    trial: Trial
    layout: Layout
    start_ms: Floats
    duration_ms: Floats
    points: Floats
    paragraphs: NDArray[np.intp]
    # How far down each pass over a line is from the one before, where no scrolling came between.
    line_steps: Floats

    @property
    def line_height(self) -> float:
        """From the reader's own steps down, since a layout does not give it."""
        return float(
            np.median([*self.line_steps[self.line_steps > 0], *[USUAL_LINE * self.layout.column_width] * 3])
        )

    @property
    def share_on_text(self) -> float:
        return float(self.duration_ms[self.paragraphs >= 0].sum() / max(self.duration_ms.sum(), 1))

    def dwell_ms(self) -> Floats:
        """On each paragraph."""
        return np.bincount(self.paragraphs + 1, self.duration_ms, len(self.layout.paragraphs) + 1)[1:].astype(
            float
        )

    def quality(self) -> dict[str, Any]:
        return {
            "seconds": self.trial.duration_ms / 1000,
            "lost": measure(self.trial, []).loss,
            "fixations": len(self.start_ms),
            "on_text": self.share_on_text,
            "lines_down": int((self.line_steps > 0).sum()),
            "lines_up": int((self.line_steps < 0).sum()),
        }


def place(trial: Trial, layout: Layout) -> Placed:
    width = layout.column_width
    stream = FixationStream(Screen(resolution=(width / COLUMN_DEGREES,) * 2))
    found = stream.push(trial.time_ms, trial.x, trial.y, trial.scroll_x, trial.scroll_y) + stream.finish()
    if len(found) > MAX_FIXATIONS:
        raise InputError(f"has over {MAX_FIXATIONS:,} fixations; split it into trials")
    times, on_screen, scroll = np.split(np.reshape(found, (-1, 6)), 3, axis=1)
    viewport = layout.viewport or Box(0, 0, np.inf, np.inf)
    points = on_screen - viewport[:2] + scroll
    paragraphs = layout.locate(points, MARGIN * width)
    # What lies beyond the viewport's edge was not shown.
    shown = visible(trial, layout) or viewport
    slack = MARGIN * width
    paragraphs[
        ~Box(shown.x - slack, shown.y - slack, shown.width + 2 * slack, shown.height + 2 * slack).contains(
            on_screen
        )
    ] = -1
    # Also above and below the text, where flipped gaze ends up.
    left, right = layout.boxes[:, 0].min() - slack, (layout.boxes[:, 0] + layout.boxes[:, 2]).max() + slack
    in_column = (left < points[:, 0]) & (points[:, 0] < right)
    steps = _line_steps(points[in_column], scroll[in_column, 1], width)
    return Placed(trial, layout, times[:, 0], times[:, 1], points, paragraphs, steps)


def visible(trial: Trial, layout: Layout) -> Box | None:
    return layout.viewport or (Box(0, 0, *trial.screen.pixels) if trial.screen.pixels else None)


def _line_steps(points: Floats, scroll: Floats, width: float) -> Floats:
    sweeps = np.flatnonzero(abs(np.diff(points[:, 0])) > SWEEP * width) + 1
    passes = [rows for rows in np.split(np.column_stack([points[:, 1], scroll]), sweeps) if len(rows) >= 3]
    steps, scrolled = np.diff(np.reshape([np.median(rows, axis=0) for rows in passes], (-1, 2)), axis=0).T
    least, most = np.multiply(LINE_RANGE, width)
    kept: Floats = steps[(abs(steps) > least) & (abs(steps) < most) & (abs(scrolled) < least)]
    return kept
