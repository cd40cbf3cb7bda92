"""A trial's fixations, placed on a layout; and the checks that they belong there."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foveate.errors import InputError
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
MIN_FIXATIONS, MAX_FIXATIONS = 8, 200_000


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
            "lost": self.trial.lost / self.trial.samples,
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
    shown = _visible(trial, layout) or viewport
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


def check_alignment(placed: Placed) -> None:
    """Misaligned gaze still lands on text, and would get a confident verdict on the wrong paragraphs."""
    trial, layout, quality = placed.trial, placed.layout, placed.quality()
    if trial.calibration:
        raise InputError("is a calibration, not reading; choose another trial")
    if quality["lost"] > 0.5:
        raise InputError(f"{quality['lost']:.0%} of its gaze is lost; record it again")
    if trial.scroll_y is None:
        _check_without_scroll(placed)
    if len(placed.start_ms) >= MIN_FIXATIONS and placed.share_on_text < 0.5:
        raise InputError(
            f"{1 - placed.share_on_text:.0%} of its gaze is off the text of {layout.name}; check that "
            "this is the page that was read, its viewport, and the units of the gaze"
        )
    if (count := (placed.paragraphs >= 0).sum()) < MIN_FIXATIONS:
        raise InputError(
            f"has only {count} fixations on the text, too few to judge; record the whole reading"
        )
    down, up = quality["lines_down"], quality["lines_up"]
    if up >= down + 2 and up > 1.5 * down:
        raise InputError(
            f"its reading moves upwards ({up} lines up, {down} down), so its y axis may be flipped; give "
            "--origin bottom-left, or check the sign of y"
        )


def _check_without_scroll(placed: Placed) -> None:
    layout, shown = placed.layout, _visible(placed.trial, placed.layout)
    if shown and layout.height > shown.height + 1:
        raise InputError(
            f"has no scroll signal, but {layout.name} is taller ({layout.height:g} px) than the viewport "
            f"({shown.height:g} px); add the column scroll_y"
        )
    # No landscape screen shows such a page whole, unless the gaze proves it by getting to the end.
    if not shown and layout.height > 0.8 * layout.width and len(placed.points):
        bottom = (layout.boxes[:, 1] + layout.boxes[:, 3]).max()
        if np.quantile(placed.points[:, 1], 0.97) < 0.8 * bottom:
            raise InputError(
                f"has no scroll signal, but {layout.name} ({layout.height:g} px) may be taller than the "
                "screen; add the column scroll_y, or give --screen if it was shown whole"
            )


def _visible(trial: Trial, layout: Layout) -> Box | None:
    return layout.viewport or (Box(0, 0, *trial.screen.pixels) if trial.screen.pixels else None)


def _line_steps(points: Floats, scroll: Floats, width: float) -> Floats:
    sweeps = np.flatnonzero(abs(np.diff(points[:, 0])) > SWEEP * width) + 1
    passes = [rows for rows in np.split(np.column_stack([points[:, 1], scroll]), sweeps) if len(rows) >= 3]
    steps, scrolled = np.diff(np.reshape([np.median(rows, axis=0) for rows in passes], (-1, 2)), axis=0).T
    least, most = np.multiply(LINE_RANGE, width)
    kept: Floats = steps[(abs(steps) > least) & (abs(steps) < most) & (abs(scrolled) < least)]
    return kept
