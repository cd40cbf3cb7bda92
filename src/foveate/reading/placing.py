"""A trial's fixations, placed on a layout."""

import math
from bisect import insort
from collections.abc import Sequence
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from foveate.errors import InputError
from foveate.gaze.quality import measure
from foveate.gaze.recording import Trial
from foveate.gaze.screen import Screen
from foveate.gaze.stream import FixationStream, TimedFixation
from foveate.reading.layout import Layout
from foveate.scanpath import Box, Floats, Indices

# Detection takes a column to be this wide, as in the training data, so that only the layout sets its scale.
COLUMN_DEGREES = 23.0
# These are in columns' widths. A jump of SWEEP begins a new pass over a line.
MARGIN, SWEEP = 0.06, 0.45
LINE_RANGE, USUAL_LINE = (1 / 150, 1 / 6), 1 / 20
MAX_FIXATIONS = 200_000


class Looks(NamedTuple):
    """Fixations with `points` in the document. `paragraphs` has each one's index, or -1 off the text."""

    start_ms: Floats
    duration_ms: Floats
    points: Floats
    paragraphs: Indices


class LineSteps:
    """The reader's steps from one pass over a line to the next, where no scrolling came between."""

    def __init__(self, column_width: float) -> None:
        self.down = self.up = 0
        self._width, self._heights = column_width, [USUAL_LINE * column_width] * 3
        self._pass: list[list[float]] = []
        self._y = self._scroll = math.nan

    @property
    def line_height(self) -> float:
        """From the steps down, since a layout does not give it."""
        return (self._heights[(len(self._heights) - 1) // 2] + self._heights[len(self._heights) // 2]) / 2

    def extend(self, rows: Floats) -> None:
        """Rows of x, y and scroll."""
        for row in rows.tolist():
            if self._pass and abs(row[0] - self._pass[-1][0]) > SWEEP * self._width:
                self.end_pass()
            self._pass.append(row)

    def end_pass(self) -> None:
        rows, self._pass = self._pass, []
        if len(rows) < 3:
            return
        _, y, scroll = map(median, zip(*rows, strict=True))
        least, most = (share * self._width for share in LINE_RANGE)
        if least < abs(step := y - self._y) < most and abs(scroll - self._scroll) < least:
            self.down, self.up = self.down + (step > 0), self.up + (step < 0)
            if step > 0:
                insort(self._heights, step)
        self._y, self._scroll = y, scroll


def fixation_stream(layout: Layout) -> FixationStream:
    return FixationStream(Screen(resolution=(layout.column_width / COLUMN_DEGREES,) * 2))


def shown_area(layout: Layout, screen: Screen) -> Box | None:
    return layout.viewport or (Box(0, 0, *screen.pixels) if screen.pixels else None)


def overflows(layout: Layout, shown: Box | None) -> bool:
    """Whether the page is known to need scrolling."""
    return shown is not None and layout.height > shown.height + 1


class Placer:
    """Places fixations as they come, and keeps the totals."""

    def __init__(self, layout: Layout, screen: Screen) -> None:
        self.layout, self.shown = layout, shown_area(layout, screen)
        self.steps, self.fixations, self.fixations_on_text = LineSteps(layout.column_width), 0, 0
        # The first is for what is off the text.
        self._dwell_ms = np.zeros(len(layout.paragraphs) + 1)

    @property
    def dwell_ms(self) -> Floats:
        """On each paragraph."""
        return self._dwell_ms[1:]

    @property
    def share_on_text(self) -> float:
        return float(self.dwell_ms.sum() / max(self._dwell_ms.sum(), 1))

    def place(self, found: Sequence[TimedFixation]) -> Looks:
        self.fixations += len(found)
        if self.fixations > MAX_FIXATIONS:
            raise InputError(f"has over {MAX_FIXATIONS:,} fixations; split it into trials")
        layout, slack, rows = self.layout, MARGIN * self.layout.column_width, np.reshape(found, (-1, 6))
        on_screen, scroll = rows[:, 2:4], rows[:, 4:]
        x, y, width, height = self.shown or (0, 0, np.inf, np.inf)
        points = on_screen - (x, y) + scroll
        paragraphs = layout.locate(points, slack)
        # What lies beyond the viewport's edge was not shown.
        paragraphs[~Box(x - slack, y - slack, width + 2 * slack, height + 2 * slack).contains(on_screen)] = -1
        # Also above and below the text, where flipped gaze ends up.
        left, right = (
            layout.boxes[:, 0].min() - slack,
            (layout.boxes[:, 0] + layout.boxes[:, 2]).max() + slack,
        )
        in_column = (left < points[:, 0]) & (points[:, 0] < right)
        self.steps.extend(np.column_stack([points, scroll[:, 1]])[in_column])
        self.fixations_on_text += int((paragraphs >= 0).sum())
        np.add.at(self._dwell_ms, paragraphs + 1, rows[:, 1])
        return Looks(rows[:, 0], rows[:, 1], points, paragraphs)


class Placed(Placer):
    """A whole trial. It keeps none of the samples, so that thousands fit in memory."""

    def __init__(self, trial: Trial, layout: Layout) -> None:
        super().__init__(layout, trial.screen)
        stream = fixation_stream(layout)
        found = stream.push(*trial.part())
        self.looks = self.place(found + stream.finish())
        self.id, self.participant, self.screen = trial.id, trial.participant, trial.screen
        self.has_scroll, self._duration_ms = trial.scroll_y is not None, trial.duration_ms
        self._lost = measure(trial, []).loss
        self.steps.end_pass()

    def quality(self) -> dict[str, Any]:
        return {
            "seconds": self._duration_ms / 1000,
            "lost": self._lost,
            "fixations": self.fixations,
            "on_text": self.share_on_text,
            "lines_down": self.steps.down,
            "lines_up": self.steps.up,
        }
