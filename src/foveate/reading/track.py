"""Reading as a track through the text: the paragraphs end to end, measured in lines and columns' widths."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from foveate.gaze.compiling import compiled
from foveate.reading.placing import Placed
from foveate.scanpath import Floats

CELLS_PER_LINE, CELLS_ACROSS, MOST_LINES = 4, 28, 200
# A fixation's time includes the saccade after it, and no more than a second counts.
SACCADE_S, LONGEST_S = 0.06, 1.0
# The first look is at whatever was there before the page.
ARRIVAL_S = 0.3
# Looks this far apart are separate readings of a spot.
AGAIN_S, MUCH_LATER_S = 0.7, 5.0

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Track:
    """One entry per fixation on the text. `edges` are the lines where paragraphs begin and the last ends."""

    time: Floats
    dwell: Floats
    across: Floats
    line: Floats
    paragraph: NDArray[np.intp]
    edges: Floats

    @classmethod
    def of(cls, placed: Placed) -> "Track":
        kept = (placed.paragraphs >= 0) & (placed.start_ms > 1000 * ARRIVAL_S)
        kept = kept if kept.sum() > 1 else placed.paragraphs >= 0
        index, time, seconds = (
            placed.paragraphs[kept],
            placed.start_ms[kept] / 1000,
            placed.duration_ms[kept] / 1000,
        )
        dwell = np.minimum(np.append(np.diff(time), seconds[-1]), seconds + SACCADE_S).clip(max=LONGEST_S)
        boxes = placed.layout.boxes
        lines = (boxes[:, 3] / placed.line_height).clip(1, MOST_LINES)
        edges = np.append(0, lines.cumsum())
        across, down = ((placed.points[kept] - boxes[index, :2]) / boxes[index, 2:]).T
        return cls(time, dwell, across, edges[index] + down.clip(0, 0.999) * lines[index], index, edges)

    @property
    def cells(self) -> NDArray[np.intp]:
        return (self.line * CELLS_PER_LINE).astype(np.intp)

    def seconds_per_line(self, blur_lines: float) -> Floats:
        """For each cell down the text."""
        count = int(self.edges[-1] * CELLS_PER_LINE) + 1
        dwell: Floats = np.bincount(self.cells, self.dwell, count) * float(CELLS_PER_LINE)
        if not blur_lines:
            return dwell
        reach = int(4 * blur_lines * CELLS_PER_LINE)
        kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / (blur_lines * CELLS_PER_LINE)) ** 2)
        blurred, inside = (
            np.convolve(part, kernel / kernel.sum())[reach:-reach] for part in (dwell, np.ones(count))
        )
        return np.asarray(blurred / inside.clip(min=0.6))

    def moves(self) -> tuple[Floats, Floats]:
        """Across and down, into each fixation."""
        return np.diff(self.across, prepend=self.across[0]), np.diff(self.line, prepend=self.line[0])

    def is_reading(self) -> Mask:
        """Among short steps along a line, in the direction that the reader mostly takes."""
        across, down = self.moves()
        short = (abs(down) < 0.8) & (abs(across) > 0.01) & (abs(across) < 0.35)
        onwards = short & (across * (1 if (across[short] > 0).sum() >= short.sum() / 2 else -1) > 0)
        return running(onwards.astype(float), 5, np.mean) > 0.3

    def seen_before(self, at_least_s: float) -> Floats:
        """For each fixation, the time spent on about the same spot that long before it or earlier."""
        seen = np.zeros((int(self.edges[-1] * CELLS_PER_LINE) + 1, CELLS_ACROSS))
        columns = (self.across.clip(0, 0.999) * CELLS_ACROSS).astype(np.intp)
        earlier: Floats = _seen_before(self.time, self.dwell, self.cells, columns, at_least_s, seen)
        return earlier


def running(values: Floats, count: int, statistic: Callable[..., Any]) -> Floats:
    result: Floats = statistic(sliding_window_view(np.pad(values, count // 2, "edge"), count), axis=1)
    return result


@compiled
def _seen_before(time: Any, dwell: Any, rows: Any, columns: Any, delay: float, seen: Any) -> Any:
    """A spot is a Gaussian of two cells each way: half a line, and about a word."""
    result, added = np.zeros(len(time)), 0
    for index in range(len(time)):
        while time[added] < time[index] - delay:
            seen[rows[added], columns[added]] += dwell[added]
            added += 1
        for row in range(max(rows[index] - 5, 0), min(rows[index] + 6, seen.shape[0])):
            for column in range(max(columns[index] - 5, 0), min(columns[index] + 6, seen.shape[1])):
                square = (row - rows[index]) ** 2 + (column - columns[index]) ** 2
                result[index] += seen[row, column] * np.exp(-square / 8)
    return result
