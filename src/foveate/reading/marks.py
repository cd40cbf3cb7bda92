"""When a page may emphasise or fold a paragraph: at the model's operating points, and without flicker."""

import numpy as np

from foveate.reading.placing import Looks
from foveate.scanpath import Floats, Mask

# Reading has reached a paragraph after this much time on it; less is a glance.
REACHED_MS = 1500
# A mark changes once gaze has been elsewhere and the verdict the same for STEADY_MS, and then stays HELD_MS.
STEADY_MS, HELD_MS = 5000, 15_000


def furthest_reached(dwell_ms: Floats) -> int:
    return int(np.flatnonzero(dwell_ms >= REACHED_MS).max(initial=0))


class Marks:
    """`shown` has a row for emphasised paragraphs, and one for folded ones. Only time steadies them: a margin
    around the thresholds would move the operating points.
    """

    def __init__(self, paragraphs: int) -> None:
        self.shown: Mask = np.zeros((2, paragraphs), bool)
        self._agreed_ms, self._changed_ms = np.zeros((2, paragraphs)), np.full((2, paragraphs), -np.inf)
        self._looked_ms = np.zeros(paragraphs)

    def see(self, looks: Looks) -> None:
        on_text = looks.paragraphs >= 0
        self._looked_ms[looks.paragraphs[on_text]] = (looks.start_ms + looks.duration_ms)[on_text]

    def update(self, time_ms: float, verdicts: Mask, dwell_ms: Floats) -> None:
        """A paragraph is judged only once the reader has gone past it."""
        passed = np.arange(len(dwell_ms)) < furthest_reached(dwell_ms)
        wanted = verdicts & passed
        self._agreed_ms[wanted == self.shown] = time_ms
        quiet = time_ms - np.maximum(self._agreed_ms, self._looked_ms) >= STEADY_MS
        changing = quiet & (time_ms - self._changed_ms >= HELD_MS)
        self.shown = self.shown ^ changing
        self._changed_ms[changing] = time_ms
