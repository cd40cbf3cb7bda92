"""Whether gaze belongs on a layout. Misaligned gaze still lands on text, and would get a verdict."""

import numpy as np

from foveate.errors import InputError
from foveate.reading.placing import Placed, Placer

MIN_FIXATIONS = 8
# A hole in the record looks like skipped text, or like leaving early. The longer of these is allowed.
LONGEST_HOLE_MS, LONGEST_HOLE_SHARE = 3000, 0.15


def check_alignment(placed: Placed) -> None:
    if placed.trial.calibration:
        raise InputError("is a calibration, not reading; choose another trial")
    _check_loss(placed)
    _check_scroll(placed)
    check_fixations(placed)
    _check_scroll_direction(placed)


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


def _check_loss(placed: Placed) -> None:
    trial = placed.trial
    if (lost := placed.quality()["lost"]) > 0.5:
        raise InputError(f"{lost:.0%} of its gaze is lost; record it again")
    hole_ms = np.diff(trial.time_ms[~np.isnan(trial.x)], prepend=0, append=trial.duration_ms).max()
    if hole_ms > max(LONGEST_HOLE_MS, LONGEST_HOLE_SHARE * trial.duration_ms):
        raise InputError(
            f"its gaze is lost for {hole_ms / 1000:.0f} of {trial.duration_ms / 1000:.0f} seconds on end, "
            "so what was read then is not known; if nothing was, cut that time out"
        )


def _check_scroll(placed: Placed) -> None:
    layout, scroll, shown = placed.layout, placed.trial.scroll_y, placed.shown
    heights = placed.looks.points[placed.looks.paragraphs >= 0, 1]
    if shown:
        too_tall = layout.height > shown.height + 1
    else:
        # No landscape screen shows such a page whole, unless the gaze proves it by getting to the end.
        bottom = (layout.boxes[:, 1] + layout.boxes[:, 3]).max()
        too_tall = layout.height > 0.8 * layout.width and np.quantile([0, *heights], 0.97) < 0.8 * bottom
    room = (
        f"the viewport ({shown.height:g} px)"
        if shown
        else "most screens (give --screen if it was shown whole)"
    )
    page = f"{layout.name} is taller ({layout.height:g} px) than {room}"
    if scroll is None:
        if too_tall:
            raise InputError(f"has no scroll signal, but {page}; add the column scroll_y")
        return

    pixels = "give scroll_y in pixels from the top of the document"
    low, high = np.quantile(scroll, [0.1, 0.9])
    if low < -placed.steps.line_height or high > layout.height - (shown.height / 2 if shown else 0):
        raise InputError(f"its scroll runs from {low:.0f} to {high:.0f}, beyond {layout.name}; {pixels}")
    if too_tall and len(heights) and np.ptp(scroll) <= 100:
        # A reader may stop on the first screen, but then reads no more lines than are there.
        lines = np.ptp(np.quantile(heights, [0.02, 0.98])) / placed.steps.line_height + 1
        if 0 < np.ptp(scroll) <= 1 or placed.steps.down > lines:
            raise InputError(f"its scroll signal hardly moves while reading goes on, but {page}; {pixels}")


def _check_scroll_direction(placed: Placed) -> None:
    if placed.trial.scroll_y is not None:
        scroll = placed.trial.scroll_y[:: placed.trial.samples // 1000 + 1]
        if (
            np.ptp(scroll) > 10 * placed.steps.line_height
            and np.corrcoef(scroll, np.arange(len(scroll)))[0, 1] < -0.6
        ):
            raise InputError(
                "its reading moves upwards through the document, so its scroll may count from the bottom; "
                "give scroll_y in pixels from the top"
            )
