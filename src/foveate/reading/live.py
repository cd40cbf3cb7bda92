"""Relevance while the reading goes on."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from foveate.errors import InputError, within
from foveate.gaze.clock import INTERVALS_LOOKED_AT, INTERVALS_MS, from_start, usual_interval
from foveate.gaze.recording import Recording, Trial, held
from foveate.gaze.screen import Screen
from foveate.gaze.units import looks_normalised, to_pixels
from foveate.reading.alignment import MIN_FIXATIONS, check_fixations, check_scroll_range
from foveate.reading.design import design_matrix
from foveate.reading.features import lone_articles, track_features
from foveate.reading.growing import Growing
from foveate.reading.layout import MAX_COORDINATE, LayoutSource, load_layout
from foveate.reading.marks import Marks, furthest_reached
from foveate.reading.model import OPERATING_POINTS, RelevanceModel, operating_point_named
from foveate.reading.placing import Placer, fixation_stream
from foveate.reading.scoring import ModelSource, Relevance, score_relevance
from foveate.reading.track import AHEAD, ReadingTrack, on_text
from foveate.scanpath import Floats, Mask

# The track is laid anew when the reader's line height has moved by LINE_DRIFT, but only after it has grown by
# REGROWTH, so that this adds a constant cost per fixation.
LINE_DRIFT, REGROWTH = 0.01, 0.1
# For so many fixations, gaze beside the text is no fault: readers begin with the headline.
SETTLING = 100
UNITS_KNOWN_AFTER = 200


@dataclass(frozen=True)
class Update:
    """Time runs from the first sample. `paragraphs` is empty at first, and while there is a `problem`."""

    time_ms: float
    paragraphs: list[dict[str, Any]]
    problem: str | None = None

    @property
    def probabilities(self) -> dict[str, float]:
        return {row["paragraph"]: row["probability"] for row in self.paragraphs}


class RelevanceStream:
    """One reading of one layout. Its three options are as in `score_relevance`.

    `push` takes samples in chunks of any size, `current` is the latest update, and `finish` gives exactly
    what `score_relevance` gives for the same samples.
    """

    def __init__(
        self,
        layout: LayoutSource,
        *,
        model: ModelSource = None,
        operating_point: str = "balanced",
        screen: str | Sequence[int] | None = None,
    ) -> None:
        self.layout, self._screen = load_layout(layout), Screen.checked(screen)
        self._model = RelevanceModel.load(model)
        self._point = operating_point_named(operating_point)
        branches = [self._model.branch(bool(alone)) for alone in lone_articles(self.layout)]
        self._thresholds = {
            point: np.array([round(branch.threshold(point), 4) for branch in branches])
            for point in OPERATING_POINTS
        }
        self._fixations, self._placer = fixation_stream(self.layout), Placer(self.layout, self._screen)
        self._samples, self._on_text, self._marks = Growing(5), Growing(5), Marks(len(branches))
        self._track, self._laid_at = ReadingTrack(self.layout, self._placer.steps.line_height), 0
        self._scroll: list[float | None] = [None, None]
        self._scrolls, self._recent_scroll, self._deepest = False, deque[float](maxlen=MIN_FIXATIONS), 0.0
        self.current = Update(0.0, [])

    @property
    def samples(self) -> int:
        return len(self._samples)

    def scroll_to(self, *, x: float | None = None, y: float | None = None) -> None:
        """For scrolling that comes apart from the gaze. It holds from the next sample."""
        self._scroll = [
            told if pixels is None else within("scroll", pixels, -MAX_COORDINATE, MAX_COORDINATE)
            for pixels, told in zip((x, y), self._scroll, strict=True)
        ]

    def push(
        self,
        time_ms: ArrayLike,
        x: ArrayLike,
        y: ArrayLike,
        scroll_x: ArrayLike | None = None,
        scroll_y: ArrayLike | None = None,
    ) -> Update | None:
        """Take samples as `FixationStream.push` does. Returns an update if they complete a fixation."""
        scroll, before = list(map(_starting_at, (scroll_x, scroll_y), self._scroll)), self.samples
        found = self._fixations.push(time_ms, x, y, *scroll)
        self._samples.extend(*(np.asarray(column, float) for column in (time_ms, x, y, *scroll)))
        if self.samples > before:
            self._scroll = [None, None]
            self._scrolls = self._scrolls or bool(np.isfinite(self._samples.columns[-1, before:]).any())
        if before < UNITS_KNOWN_AFTER <= self.samples and (problem := self._wrong_units()):
            self.current = Update(self._time_ms(), [], problem)
            return self.current
        if not found:
            return None
        looks = self._placer.place(found)
        self._marks.see(looks)
        self._on_text.extend(*on_text(looks, self.layout))
        self._recent_scroll.extend(fixation.scroll_y for fixation in found)
        self._deepest = looks.points[looks.paragraphs >= 0, 1].max(initial=self._deepest)
        self.current = self._update()
        return self.current

    def finish(self) -> Relevance:
        """End the reading. `current` becomes the final verdict. Misaligned data raises `InputError`."""
        self._fixations.finish()
        try:
            relevance = score_relevance(
                self._recording(), self.layout, model=self._model, operating_point=self._point
            )
        except InputError as error:
            self.current = Update(self._time_ms(), [], str(error))
            raise
        [trial] = relevance.trials
        chances, dwell_ms = np.array([score.probability for score in trial.paragraphs]), trial.placed.dwell_ms
        self.current = self._described(chances, dwell_ms, self._verdicts(chances, dwell_ms))
        return relevance

    def _update(self) -> Update:
        placer, count = self._placer, len(self._on_text) - AHEAD
        try:
            span = [median(self._recent_scroll)] * 2 if self._scrolls else None
            check_scroll_range(placer, span, self._deepest)
        except InputError as error:
            return Update(self._time_ms(), [], f"recording: {error}")
        try:
            check_fixations(placer)
        except InputError as error:
            return Update(self._time_ms(), [], f"recording: {error}" if placer.fixations > SETTLING else None)
        height = placer.steps.line_height
        if abs(height / self._track.line_height - 1) > LINE_DRIFT and count > (1 + REGROWTH) * self._laid_at:
            self._track, self._laid_at = ReadingTrack(self.layout, height), count
        self._track.advance(self._on_text.columns, count)
        reached = furthest_reached(placer.dwell_ms)
        at_the_end = reached == len(self.layout.paragraphs) - 1
        rows = design_matrix([track_features(self._track, self.layout, None if at_the_end else reached)])
        chances = self._model.probabilities(rows).round(4)
        self._marks.update(self._time_ms(), self._verdicts(chances, placer.dwell_ms), placer.dwell_ms)
        return self._described(chances, placer.dwell_ms, self._marks.shown)

    def _verdicts(self, chances: Floats, dwell_ms: Floats) -> Mask:
        """To emphasise, and to fold. Neither is done to text that was never looked at."""
        verdicts = chances >= self._thresholds["emphasise"], chances < self._thresholds["suppress"]
        return np.array(verdicts) & (dwell_ms > 0)

    def _described(self, chances: Floats, dwell_ms: Floats, marks: Mask) -> Update:
        columns = chances, dwell_ms.round(), self._thresholds[self._point], *marks
        rows = [
            {
                "paragraph": paragraph.id,
                "probability": chance,
                "relevant": chance >= threshold,
                "visited": ms > 0,
                "dwell_ms": ms,
                "threshold": threshold,
                "emphasised": emphasised,
                "folded": folded,
            }
            for paragraph, chance, ms, threshold, emphasised, folded in zip(
                self.layout.paragraphs, *(column.tolist() for column in columns), strict=True
            )
        ]
        return Update(self._time_ms(), rows)

    def _wrong_units(self) -> str | None:
        """These complete no fixation, so no other check would speak."""
        time_ms, x, *_ = self._samples.columns[:, :INTERVALS_LOOKED_AT]
        if looks_normalised(x[np.isfinite(x) & (x != 0)]):
            return "recording: its gaze runs from 0 to 1; give it in the screen's pixels"
        if (interval := usual_interval(time_ms) or 0) > INTERVALS_MS[1]:
            return f"recording: its samples are {interval:g} ms apart; give the time in milliseconds"
        return None

    def _time_ms(self) -> float:
        times = self._samples.columns[0]
        return round(float(times[-1] - times[0]), 3) if len(times) else 0.0

    def _recording(self) -> Recording:
        if not self.samples:
            raise InputError("recording: has no gaze samples; check the source of gaze")
        if problem := self._wrong_units():
            raise InputError(problem)
        time_ms, x, y, *scrolls = self._samples.columns
        to_pixels(x, y, self._screen, False, "top-left", "recording")
        known = (np.where(np.isfinite(scroll), scroll, np.nan) for scroll in scrolls)
        scroll_x, scroll_y = (None if np.isnan(scroll).all() else held(scroll) for scroll in known)
        return Recording(
            "stream", [Trial("1", from_start(time_ms, time_ms[0]), x, y, scroll_x, scroll_y, self._screen)]
        )


def _starting_at(column: Any, told: float | None) -> Any:
    """A chunk's scroll, with what `scroll_to` was told where it begins with none."""
    if told is None or column is None:
        return told if column is None else column
    with suppress(TypeError, ValueError, OverflowError):  # the push refuses it
        column = np.array(column, float)
        column.flat[:1] = np.nan_to_num(column.flat[:1], nan=told)
    return column
