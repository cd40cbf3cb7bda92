"""Relevance while the reading goes on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from foveate.errors import InputError, excerpt
from foveate.gaze.cleaning import MARKERS
from foveate.gaze.clock import from_start
from foveate.gaze.recording import Recording, Trial, held
from foveate.gaze.screen import Screen
from foveate.gaze.units import to_pixels
from foveate.reading.alignment import MIN_FIXATIONS, check_fixations
from foveate.reading.design import design_matrix
from foveate.reading.features import lone_articles, track_features
from foveate.reading.growing import Growing
from foveate.reading.layout import LayoutSource, load_layout
from foveate.reading.marks import Marks, Mask, furthest_reached
from foveate.reading.model import OPERATING_POINTS, RelevanceModel, operating_point_named
from foveate.reading.placing import Placer, fixation_stream
from foveate.reading.scoring import ModelSource, Relevance, score_relevance
from foveate.reading.track import AHEAD, Track, on_text
from foveate.scanpath import Floats

# The track is laid anew when the reader's line height has moved by LINE_DRIFT, but only after it has grown by
# REGROWTH, so that this adds a constant cost per fixation.
LINE_DRIFT, REGROWTH = 0.01, 0.1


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
    """One reading of one layout. The options are those of `score_relevance`.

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
        self._model = model if isinstance(model, RelevanceModel) else RelevanceModel.load(model)
        self._point = operating_point_named(operating_point)
        branches = [self._model.branch(bool(alone)) for alone in lone_articles(self.layout)]
        self._thresholds = {
            point: np.array([round(branch.threshold(point), 4) for branch in branches])
            for point in OPERATING_POINTS
        }
        self._fixations, self._placer = fixation_stream(self.layout), Placer(self.layout, self._screen)
        self._samples, self._on_text, self._marks = Growing(5), Growing(5), Marks(len(branches))
        self._track, self._laid_at = Track(self.layout, self._placer.steps.line_height), 0
        self._scroll: list[float | None] = [None, None]
        self.current = Update(0.0, [])

    @property
    def samples(self) -> int:
        return len(self._samples)

    @property
    def needs_scroll(self) -> bool:
        """Whether the layout is known to be taller than its viewport."""
        return self._placer.shown is not None and self.layout.height > self._placer.shown.height + 1

    def scroll_to(self, *, x: float | None = None, y: float | None = None) -> None:
        """For scrolling that comes apart from the gaze. It holds from the next sample."""
        for axis, pixels in enumerate((x, y)):
            if pixels is not None:
                if not isinstance(pixels, int | float | np.number) or not np.isfinite(pixels):
                    raise InputError(f"scroll {excerpt(pixels)}: cannot be read; give a number of pixels")
                self._scroll[axis] = pixels

    def push(
        self,
        time_ms: ArrayLike,
        x: ArrayLike,
        y: ArrayLike,
        scroll_x: ArrayLike | None = None,
        scroll_y: ArrayLike | None = None,
    ) -> Update | None:
        """Take samples as `FixationStream.push` does. Returns an update if they complete a fixation."""
        scroll: list[Any] = [
            told if given is None else given
            for given, told in zip((scroll_x, scroll_y), self._scroll, strict=True)
        ]
        found = self._fixations.push(time_ms, x, y, *scroll)
        self._samples.extend(*(np.asarray(column, float) for column in (time_ms, x, y, *scroll)))
        if np.size(time_ms):
            self._scroll = [None, None]
        if not found:
            return None
        looks = self._placer.place(found)
        self._marks.see(looks)
        self._on_text.extend(*on_text(looks, self.layout))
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
        if placer.fixations < MIN_FIXATIONS + AHEAD or (
            count < MIN_FIXATIONS and placer.share_on_text >= 0.5
        ):
            return Update(self._time_ms(), [])
        try:
            check_fixations(placer)
        except InputError as error:
            return Update(self._time_ms(), [], f"recording: {error}")
        height = placer.steps.line_height
        if abs(height / self._track.line_height - 1) > LINE_DRIFT and count > (1 + REGROWTH) * self._laid_at:
            self._track, self._laid_at = Track(self.layout, height), count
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

    def _time_ms(self) -> float:
        times = self._samples.columns[0]
        return round(float(times[-1] - times[0]), 3) if len(times) else 0.0

    def _recording(self) -> Recording:
        if not self.samples:
            raise InputError("recording: has no gaze samples; check the source of gaze")
        time_ms, x, y, *scrolls = self._samples.columns
        x[(x == y) & np.isin(x, MARKERS)] = np.nan
        to_pixels(x, y, self._screen, False, "top-left", "recording")
        known = (np.where(np.isfinite(scroll), scroll, np.nan) for scroll in scrolls)
        scroll_x, scroll_y = (None if np.isnan(scroll).all() else held(scroll) for scroll in known)
        return Recording(
            "stream", [Trial("1", from_start(time_ms, time_ms[0]), x, y, scroll_x, scroll_y, self._screen)]
        )
