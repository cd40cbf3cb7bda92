"""What every tracker's file is read into."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from foveate.gaze.screen import Screen
from foveate.scanpath import Box, Floats

HELD_AT_ONCE = 100_000


class Samples(NamedTuple):
    """A chunk of live gaze: the arguments of a stream's `push`."""

    time_ms: Floats
    x: Floats
    y: Floats
    scroll_x: Floats | None = None
    scroll_y: Floats | None = None


@dataclass(frozen=True, eq=False)
class Trial:
    """Gaze samples as they were recorded, in screen pixels from the top-left. Lost gaze is NaN.

    Time runs from the first sample. `scroll_x` and `scroll_y` are pixels from the document's top-left, if the
    file has them. `stimulus_box` is where the stimulus was on the screen.
    """

    id: str
    time_ms: Floats = field(repr=False)
    x: Floats = field(repr=False)
    y: Floats = field(repr=False)
    scroll_x: Floats | None = field(default=None, repr=False)
    scroll_y: Floats | None = field(default=None, repr=False)
    screen: Screen = field(default_factory=Screen)
    participant: str | None = None
    stimulus: str | None = None
    stimulus_box: Box | None = None
    calibration: bool = False

    def part(self, rows: slice = slice(None)) -> Samples:
        scrolls = (None if scroll is None else scroll[rows] for scroll in (self.scroll_x, self.scroll_y))
        return Samples(self.time_ms[rows], self.x[rows], self.y[rows], *scrolls)

    @property
    def samples(self) -> int:
        return len(self.time_ms)

    @property
    def lost(self) -> int:
        return int(np.isnan(self.x).sum())

    @property
    def duration_ms(self) -> float:
        return float(self.time_ms.max())


@dataclass(frozen=True, eq=False)
class Recording:
    """`notes` say what had to be inferred or left out."""

    format: str
    trials: list[Trial]
    path: str | None = None
    notes: list[str] = field(default_factory=list)


def held(scroll: Floats | None) -> Floats | None:
    """Filled in place, since logs often give the scroll only when it changes."""
    if scroll is not None and np.isnan(scroll).any():
        scroll[:1] = np.nan_to_num(scroll[:1])
        for start in range(0, len(scroll), HELD_AT_ONCE):
            part = scroll[max(start - 1, 0) : start + HELD_AT_ONCE]
            part[:] = part[np.maximum.accumulate(np.arange(len(part)) * ~np.isnan(part))]
    return scroll
