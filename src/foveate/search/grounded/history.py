"""What the policy knows of searches so far. Training and prediction both step through this class.

Stored models depend on every feature here: a change needs a new format version.
"""

from typing import Any, NamedTuple

import numpy as np

from foveate.scanpath import Floats, Mask
from foveate.search.grounded.candidates import Candidates
from foveate.search.grounded.scene import size_features

RELATION_FEATURES = 8
STATE_FEATURES = 18
# A look this far outside a box is a third inside it.
EDGE_DEGREES = 0.7


class Observation(NamedTuple):
    """NumPy arrays or PyTorch tensors, with one row per search (`features` and `sizes` may share one)."""

    features: Any  # of each candidate
    sizes: Any
    offsets: Any  # from the current fixation to each candidate
    relations: Any  # of each candidate to the history
    state: Any


class History:
    """Searches of one photograph for one target that advance together, in degrees."""

    def __init__(self, candidates: Candidates, starts: Floats, present: Mask) -> None:
        self._candidates = candidates
        self._present = present
        self._step = 0
        self._saccade = np.zeros_like(starts)
        self._seen = np.zeros((len(starts), len(candidates.centres)), np.float32)
        self._recent: Floats = self._seen.copy()
        self._on_target_before: Floats = np.zeros(len(starts), np.float32)
        self._target_size = size_features(candidates.sizes).mean(axis=1) @ candidates.target_share
        self._arrive(starts)

    def advance(self, going_on: Mask, positions: Floats) -> None:
        """Drop the searches that have ended, and move the others to `positions`."""
        self._step += 1
        self._present = self._present[going_on]
        self._saccade = positions - self.position[going_on]
        self._seen = np.maximum(self._seen, self._on)[going_on]
        self._recent = (self._recent + self._on)[going_on] / 2
        self._on_target_before = self._on_target[going_on]
        self._arrive(positions)

    def _arrive(self, positions: Floats) -> None:
        self.position = positions
        self._offsets = self._candidates.centres - positions[:, None]
        reach = self._offsets / (0.4 * self._candidates.sizes + 1)
        self._on = np.exp(-0.5 * np.minimum(reach[..., 0] ** 2 + reach[..., 1] ** 2, 30))
        self._on[:, -1] = 0  # the whole photograph is no object
        outside = (np.abs(self._offsets) - self._candidates.sizes / 2).clip(min=0)
        gaps, share = np.sqrt(outside[..., 0] ** 2 + outside[..., 1] ** 2), self._candidates.target_share
        self._on_target = (np.exp(-gaps / EDGE_DEGREES) * share).sum(axis=1)
        self._from_target = ((np.log(gaps + 0.5) - 1.5) * share).sum(axis=1)

    def observe(self) -> Observation:
        """Nothing here is an absolute position, so any start and any shape of picture look alike."""
        candidates, on, seen, step = self._candidates, self._on, self._seen, self._step
        dx, dy = self._offsets[..., 0], self._offsets[..., 1]
        distance = np.sqrt(dx**2 + dy**2) + 1e-3
        amplitude = np.hypot(*self._saccade.T)
        heading = self._saccade / (amplitude[:, None] + 1e-3)
        relations = [
            distance / 10,
            np.log(distance + 1) - 2,
            np.abs(dx) / distance,
            dy / 10,
            (dx * heading[:, :1] + dy * heading[:, 1:]) / distance,
            on * 2,
            seen * 2,
            self._recent * 2,
        ]
        state = np.empty((len(on), STATE_FEATURES), np.float32)
        state[:, :5] = step == 0, step == 1, step == 2, np.log(step + 1) - 1, candidates.top_logit + 2
        state[:, 5] = self._present
        state[:, 6] = np.log(amplitude + 1) - 1
        state[:, 7] = on[:, candidates.target_share.argmax()] * 2
        looked = np.stack([on, seen, np.maximum(on, seen)], axis=1)
        state[:, 8:11] = (looked * candidates.target_share).sum(axis=2) * 2
        state[:, 11:15] = candidates.stand_in, candidates.free_viewing, self._target_size, step / 5 - 1
        state[:, 15:] = np.column_stack([self._on_target * 2, self._on_target_before * 2, self._from_target])
        return Observation(
            candidates.features[None],
            candidates.sizes[None],
            self._offsets,
            np.stack(relations, axis=2),
            state,
        )
