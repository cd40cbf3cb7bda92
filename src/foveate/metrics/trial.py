"""Scoring predictions against the people of one trial."""

from collections.abc import Iterable, Sequence
from itertools import combinations, product

import numpy as np

from foveate.errors import InputError, excerpt
from foveate.metrics.clusters import cluster_fixations
from foveate.metrics.strings import fixation_edit_distance, sequence_score
from foveate.scanpath import Box, Scanpath

MAX_FIXATIONS = 7


class TrialScorer:
    """Cuts at the first fixation in `cut_at`, if given; then clusters; then cuts to seven fixations."""

    def __init__(self, people: Sequence[Scanpath], cut_at: Sequence[float] | None = None) -> None:
        self._cut_at = None if cut_at is None else Box(*cut_at)
        self._people = self._cut(people)
        self.centres = cluster_fixations([self._until_target(scanpath) for scanpath in people])

    def score(self, predictions: Sequence[Scanpath]) -> dict[str, float]:
        """Mean SS and FED of each prediction against each person."""
        return self._mean(product(self._cut(predictions), self._people))

    def score_people(self) -> dict[str, float]:
        """Mean SS and FED of each person against each other one."""
        return self._mean(combinations(self._people, 2))

    def _until_target(self, scanpath: Scanpath) -> Scanpath:
        hit = scanpath.first_inside(self._cut_at) if self._cut_at else None
        return scanpath if hit is None else scanpath.head(hit + 1)

    def _cut(self, scanpaths: Sequence[Scanpath]) -> list[Scanpath]:
        if not scanpaths or not all(isinstance(scanpath, Scanpath) for scanpath in scanpaths):
            raise InputError(f"scanpaths {excerpt(scanpaths)}: give a list of one or more Scanpath objects")
        return [self._until_target(scanpath).head(MAX_FIXATIONS) for scanpath in scanpaths]

    def _mean(self, pairs: Iterable[tuple[Scanpath, Scanpath]]) -> dict[str, float]:
        scores = [
            (sequence_score(a, b, self.centres), fixation_edit_distance(a, b, self.centres)) for a, b in pairs
        ]
        if not scores:
            raise InputError("trial: has no pair of scanpaths to compare; give at least two")
        ss, fed = np.mean(scores, axis=0).tolist()
        return {"ss": ss, "fed": fed}
