"""A simulated reader, who takes every line at the same pace. It is the baseline that has no gaze."""

from collections.abc import Collection

import numpy as np

from foveate.frames import Size
from foveate.gaze.recording import Trial
from foveate.gaze.screen import Screen
from foveate.reading.layout import Layout
from foveate.reading.placing import USUAL_LINE

RATE_HZ, FIXATIONS_PER_LINE, FIXATION_MS, SACCADE_MS = 60, 7, 220, 30
# In columns' widths.
SCATTER, NOISE = 0.005, 0.001


def simulate_reading(layout: Layout, screen: Size, seed: int = 0, rereading: Collection[str] = ()) -> Trial:
    """It scrolls to keep its line in the middle, and goes over the openings of `rereading` again."""
    rng, width, places = np.random.default_rng(seed), layout.column_width, []
    for paragraph in layout.paragraphs:
        box = paragraph.box
        lines = list(range(max(round(box.height / (USUAL_LINE * width)), 1)))
        middles = box.y + (np.array(lines) + 0.5) * box.height / len(lines)
        if paragraph.id in rereading:
            lines[:3] = [*lines[:3], *lines[:3], *lines[1:3]]
        across = box.x + (np.arange(FIXATIONS_PER_LINE) + 0.5) * box.width / FIXATIONS_PER_LINE
        places += [(x, middles[line]) for line in lines for x in across]
    fixations = np.array(places)
    scrolls = (fixations[:, 1] - screen.height / 2).clip(0, max(layout.height - screen.height, 0))
    # A wheel scrolls several lines at a time.
    scrolls = np.minimum(np.ceil(scrolls / (width / 4)) * width / 4, scrolls.max())
    fixations += rng.normal(0, SCATTER * width, fixations.shape)

    corners = (np.arange(len(places))[:, None] * (FIXATION_MS + SACCADE_MS) + [0, FIXATION_MS]).ravel()
    time_ms = np.arange(0, corners[-1], 1000 / RATE_HZ)
    x, y, scroll = (np.interp(time_ms, corners, series.repeat(2)) for series in (*fixations.T, scrolls))
    left, top = layout.viewport[:2] if layout.viewport else (0, 0)
    noise = rng.normal(0, NOISE * width, (2, len(time_ms)))
    return Trial(
        "simulated", time_ms, x + left + noise[0], y + top - scroll + noise[1], None, scroll, Screen(screen)
    )
