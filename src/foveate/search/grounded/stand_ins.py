"""Candidates for trials without an image, which still teach how people approach a target, stay and stop."""

from collections.abc import Sequence

import numpy as np

from foveate.scanpath import Floats
from foveate.search.grounded.candidates import (
    FEATURES,
    PRESENCE_FEATURES,
    SIZE,
    STATED_TARGET,
    UNKNOWN_PLACE,
    WHOLE,
    Candidates,
)
from foveate.search.grounded.photograph import SCREEN_DEGREES
from foveate.search.grounded.scene import size_features

# In degrees: a grid over where photographs usually lie, and the size of each of its places.
COLUMNS, ROWS, SPAN, PLACE = 4, 3, (46, 32), (6, 6)
ABSENT_LOGIT = -3.0


class StandIns:
    """A stated box stands in for the detected target, with the usual scores of `detected` ones. A grid stands
    in for everything else.
    """

    def __init__(self, detected: Sequence[Candidates]) -> None:
        self._usual = np.median([each.features[each.target_share.argmax()] for each in detected], axis=0)
        self._top_logit = float(np.median([each.top_logit for each in detected]))
        self._grid = ((np.mgrid[:COLUMNS, :ROWS].reshape(2, -1).T + 0.5) / (COLUMNS, ROWS) - 0.5) * SPAN

    def around(self, target: tuple[Floats, Floats] | None) -> Candidates:
        """`target` is its centre and size."""
        centre, size = target or ((0, 0), PLACE)
        centres = np.array([centre, *self._grid, (0, 0)], np.float32)
        sizes = np.array([size, *[PLACE] * len(self._grid), SCREEN_DEGREES], np.float32).clip(min=0.01)
        features, share = np.zeros((len(sizes), FEATURES), np.float32), np.zeros(len(sizes), np.float32)
        features[:-1, UNKNOWN_PLACE] = features[-1, WHOLE] = 1
        if target:
            features[0], share[0] = self._usual, 1
            features[0, STATED_TARGET] = 1
        features[:-1, SIZE] = size_features(sizes[:-1])
        top_logit = self._top_logit if target else ABSENT_LOGIT
        return Candidates(
            centres, sizes, features, share, top_logit, np.zeros(PRESENCE_FEATURES), stand_in=True
        )
