"""Whether gaze belongs on a layout. Misaligned gaze still lands on text, and would get a verdict."""

from collections.abc import Sequence

import numpy as np

from foveate.errors import InputError
from foveate.gaze.recording import Trial
from foveate.reading.placing import Placed, Placer, overflows

MIN_FIXATIONS = 8
# A hole in the record looks like skipped text, or like leaving early. The longer of these is allowed.
LONGEST_HOLE_MS, LONGEST_HOLE_SHARE = 3000, 0.15
IN_PIXELS = "give scroll_y in pixels from the top of the document"


def check_alignment(trial: Trial, placed: Placed) -> None:
    if trial.calibration:
        raise InputError("is a calibration, not reading; choose another trial")
    _check_loss(trial, placed)
    _check_scroll(trial, placed)
    check_fixations(placed)
    _check_scroll_direction(trial, placed)


def check_fixations(placed: Placer) -> None:
    """What can be told while the reading goes on."""
    if placed.fixations >= MIN_FIXATIONS and placed.share_on_text < 0.5:
        raise InputError(
            f"{1 - placed.share_on_text:.0%} of its gaze is off the text of {placed.layout.name}; check that "
            "this is the page that was read, its viewport, and the units of gaze and scroll"
        )
    if (count := placed.fixations_on_text) < MIN_FIXATIONS:
        raise InputError(
            f"has only {count} fixations on the text, too few to judge; record the whole reading"
        )
    down, up = placed.steps.down, placed.steps.up
    if up >= down + 2 and up > 1.5 * down:
        raise InputError(
            f"its reading moves upwards ({up} lines up, {down} down), so its y axis may be flipped; give "
            "--origin bottom-left with --screen, or check the sign of y"
        )


def _check_loss(trial: Trial, placed: Placed) -> None:
    if (lost := placed.quality()["lost"]) > 0.5:
        raise InputError(f"{lost:.0%} of its gaze is lost; record it again")
    hole_ms = np.diff(trial.time_ms[~np.isnan(trial.x)], prepend=0, append=trial.duration_ms).max()
    if hole_ms > max(LONGEST_HOLE_MS, LONGEST_HOLE_SHARE * trial.duration_ms):
        raise InputError(
            f"its gaze is lost for {hole_ms / 1000:.0f} of {trial.duration_ms / 1000:.0f} seconds on end, "
            "so what was read then is not known; if nothing was, cut that time out"
        )


def too_tall(placed: Placer, deepest: float) -> str | None:
    """Why the page must have scrolled, if so. `deepest` is how far down the gaze has got."""
    layout, shown = placed.layout, placed.shown
    page = f"{layout.name} is taller ({layout.height:g} px) than"
    if shown:
        return f"{page} the viewport ({shown.height:g} px)" if overflows(layout, shown) else None
    # No landscape screen shows such a page whole, unless the gaze proves it by getting to the end.
    bottom = (layout.boxes[:, 1] + layout.boxes[:, 3]).max()
    if layout.height > 0.8 * layout.width and deepest < 0.8 * bottom:
        return f"{page} most screens (give --screen if it was shown whole)"
    return None


def check_scroll_range(placed: Placer, span: Sequence[float] | None, deepest: float) -> None:
    """`span` is the least and the most scroll, or None without a signal."""
    if span is None:
        if page := too_tall(placed, deepest):
            raise InputError(f"has no scroll signal, but {page}; give scroll_y")
        return
    (low, high), layout, shown = span, placed.layout, placed.shown
    if low < -placed.steps.line_height or high > layout.height - (shown.height / 2 if shown else 0):
        raise InputError(f"its scroll runs from {low:.0f} to {high:.0f}, beyond {layout.name}; {IN_PIXELS}")


def _check_scroll(trial: Trial, placed: Placed) -> None:
    scroll, heights = trial.scroll_y, placed.looks.points[placed.looks.paragraphs >= 0, 1]
    deepest = float(np.quantile([0, *heights], 0.97))
    check_scroll_range(placed, None if scroll is None else np.quantile(scroll, [0.1, 0.9]).tolist(), deepest)
    if scroll is not None and (page := too_tall(placed, deepest)) and len(heights) and np.ptp(scroll) <= 100:
        # A reader may stop on the first screen, but then reads no more lines than are there.
        lines = np.ptp(np.quantile(heights, [0.02, 0.98])) / placed.steps.line_height + 1
        if 0 < np.ptp(scroll) <= 1 or placed.steps.down > lines:
            raise InputError(f"its scroll signal hardly moves while reading goes on, but {page}; {IN_PIXELS}")


def _check_scroll_direction(trial: Trial, placed: Placed) -> None:
    if trial.scroll_y is not None:
        scroll = trial.scroll_y[:: trial.samples // 1000 + 1]
        if (
            np.ptp(scroll) > 10 * placed.steps.line_height
            and np.corrcoef(scroll, np.arange(len(scroll)))[0, 1] < -0.6
        ):
            raise InputError(
                "its reading moves upwards through the document, so its scroll may count from the bottom; "
                "give scroll_y in pixels from the top"
            )
