"""Reading as a track through the text: the paragraphs end to end, measured in lines and columns' widths.

A track takes fixations as they come, and keeps totals whose size is that of the document. So features cost
the same after an hour as after a minute, and a file and a live reader share this code.
"""

from typing import Any

import numpy as np

from foveate.gaze.compiling import compiled
from foveate.reading.growing import Growing
from foveate.reading.layout import Layout
from foveate.reading.placing import Looks, Placed
from foveate.scanpath import Floats, Indices

CELLS_PER_LINE, CELLS_ACROSS, MOST_LINES = 4, 28, 200
# A fixation's time includes the saccade after it, and no more than a second counts.
SACCADE_S, LONGEST_S, LONG_FIXATION_S = 0.06, 1.0, 0.4
# The first look is at whatever was there before the page.
ARRIVAL_MS = 300
# Looks this far apart are separate readings of a spot.
AGAIN_S, MUCH_LATER_S = 0.7, 5.0
# Whether a fixation is reading depends on this many before and after it.
AHEAD = 2
# A spot is a Gaussian of two cells each way: half a line, and about a word.
SPOT = np.exp(-(np.arange(-5, 6) ** 2) / 8)


def on_text(looks: Looks, layout: Layout, after_ms: float = ARRIVAL_MS) -> list[Any]:
    """The columns that a track takes: time, seconds, paragraph, and the shares across and down it."""
    kept = (looks.paragraphs >= 0) & (looks.start_ms > after_ms)
    index = looks.paragraphs[kept]
    across, down = ((looks.points[kept] - layout.boxes[index, :2]) / layout.boxes[index, 2:]).T
    return [looks.start_ms[kept] / 1000, looks.duration_ms[kept] / 1000, index, across, down.clip(0, 0.999)]


class ReadingTrack:
    """`edges` are the lines where paragraphs begin and the last ends. The totals are per paragraph."""

    def __init__(self, layout: Layout, line_height: float) -> None:
        self.line_height = line_height
        self._lines = (layout.boxes[:, 3] / line_height).clip(1, MOST_LINES)
        self.edges = np.append(0, self._lines.cumsum())
        count, cells = len(self._lines), int(self.edges[-1] * CELLS_PER_LINE) + 1
        self.seconds_in_cell, self.looks_in_cell = np.zeros((2, cells))
        self.looks, self.dwell, self.long_dwell, self.jumps = np.zeros((4, count))
        self.longest, self.most_again, self.most_later = np.zeros((3, count))
        self.log_dwell = self.again = 0.0
        # Time, dwell, line, column, paragraph, and the time on that spot before.
        self.fixations = Growing(6)
        self._seen, self._added = np.zeros((2, cells, CELLS_ACROSS)), np.zeros((2, 1), np.intp)
        self._first = np.full(count, np.iinfo(np.intp).max)
        # For a reader who goes to the right, and for one who goes to the left.
        self._last_reading, self._steps = np.full((2, count), -1), np.zeros(2)

    @classmethod
    def of(cls, placed: Placed) -> "ReadingTrack":
        columns = on_text(placed.looks, placed.layout)
        columns = columns if len(columns[0]) > 1 else on_text(placed.looks, placed.layout, -1)
        track = cls(placed.layout, placed.steps.line_height)
        track.advance(np.array(columns), len(columns[0]))
        return track

    def advance(self, columns: Floats, stop: int) -> None:
        """Count the fixations of `on_text` up to `stop`. Until the end, that stays `AHEAD` short of all."""
        start, last = len(self.fixations), columns.shape[1] - 1
        index = np.arange(start, stop)
        time, seconds, owner, across, _ = columns[:, start:stop]
        paragraph = owner.astype(np.intp)
        until_next = np.where(index < last, columns[0, np.minimum(index + 1, last)] - time, seconds)
        dwell = np.minimum(until_next, seconds + SACCADE_S).clip(max=LONGEST_S)

        sideways, down = self._moves(columns, (index[:, None] + np.arange(-AHEAD, AHEAD + 1)).clip(0, last))
        short = (abs(down) < 0.8) & (abs(sideways) > 0.01) & (abs(sideways) < 0.35)
        for way, onwards in enumerate((short & (sideways > 0), short & (sideways < 0))):
            reading = onwards.sum(axis=1) > 1
            np.maximum.at(self._last_reading[way], paragraph[reading], index[reading])
            self._steps[way] += onwards[:, AHEAD].sum()

        line = self._line(columns[:, start:stop])
        self.fixations.extend(time, dwell, line, across.clip(0, 0.999) * CELLS_ACROSS, paragraph, 0)
        so_far = self.fixations.columns
        again, later = (
            _seen_before(tuple(so_far[:4]), start, delay, seen, added)
            for delay, seen, added in zip((AGAIN_S, MUCH_LATER_S), self._seen, self._added, strict=True)
        )
        so_far[-1, start:] = again
        self.log_dwell += np.log(dwell).sum()
        self.again += again.sum()
        cells = (line * CELLS_PER_LINE).astype(np.intp)
        np.add.at(self.seconds_in_cell, cells, dwell)
        np.add.at(self.looks_in_cell, cells, 1.0)
        np.add.at(self.looks, paragraph, 1.0)
        np.add.at(self.dwell, paragraph, dwell)
        np.add.at(self.long_dwell, paragraph, (dwell - LONG_FIXATION_S).clip(min=0))
        np.add.at(self.jumps, paragraph, abs(down[:, AHEAD]).clip(max=4))
        np.maximum.at(self.longest, paragraph, dwell)
        np.maximum.at(self.most_again, paragraph, again)
        np.maximum.at(self.most_later, paragraph, later)
        np.minimum.at(self._first, paragraph, index)

    def seconds_per_line(self, blur_lines: float) -> Floats:
        """For each cell down the text."""
        reach = int(4 * blur_lines * CELLS_PER_LINE)
        kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / (blur_lines * CELLS_PER_LINE)) ** 2)
        blurred, inside = (
            np.convolve(part, kernel / kernel.sum())[reach:-reach]
            for part in (self.seconds_in_cell * CELLS_PER_LINE, np.ones(len(self.seconds_in_cell)))
        )
        return np.asarray(blurred / inside.clip(min=0.6))

    def last_reading(self) -> Indices:
        """Each paragraph's last fixation among short steps along a line, in the direction that the reader
        mostly takes; or else its first. It is -1 if there is none.
        """
        last = self._last_reading[int(self._steps[0] < self._steps[1])]
        return np.where((last < 0) & (self.looks > 0), self._first, last)

    def _line(self, columns: Floats) -> Floats:
        paragraph = columns[2].astype(np.intp)
        line: Floats = self.edges[paragraph] + columns[4] * self._lines[paragraph]
        return line

    def _moves(self, columns: Floats, index: Indices) -> tuple[Floats, Floats]:
        """Across and down, into these fixations."""
        before, after = columns[:, np.maximum(index - 1, 0)], columns[:, index]
        return after[3] - before[3], self._line(after) - self._line(before)


@compiled
def _seen_before(columns: Any, start: int, delay: float, seen: Any, added: Any) -> Any:
    """For each fixation from `start`, the time spent on about the same spot `delay` before it or earlier."""
    time, dwell, line, column = columns
    result, reach = np.zeros(len(time) - start), len(SPOT) // 2
    for index in range(start, len(time)):
        while time[added[0]] < time[index] - delay:
            seen[int(line[added[0]] * CELLS_PER_LINE), int(column[added[0]])] += dwell[added[0]]
            added[0] += 1
        top, left = int(line[index] * CELLS_PER_LINE) - reach, int(column[index]) - reach
        for y in range(max(top, 0), min(top + len(SPOT), seen.shape[0])):
            for x in range(max(left, 0), min(left + len(SPOT), seen.shape[1])):
                result[index - start] += seen[y, x] * SPOT[y - top] * SPOT[x - left]
    return result
