"""Scoring predictions against the people of one trial."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from foveate.errors import InputError, excerpt
from foveate.metrics.clusters import cluster_fixations
from foveate.metrics.stack import Stack
from foveate.metrics.strings import MS_PER_SYMBOL, compare_strings, nearest_centres, spell
from foveate.scanpath import Box, Floats, Scanpath

SCORED_FIXATIONS = 7


def cluster_people(people: Sequence[Scanpath], cut_at: Box | None) -> Floats:
    """After the cut at the target, and before the cut to a length."""
    lengths = Stack.of(people).until(cut_at).lengths.tolist()
    return cluster_fixations([person.head(length) for person, length in zip(people, lengths, strict=True)])


def against_people(stack: Stack, people: int, labels: NDArray[np.integer], *, with_duration: bool) -> Floats:
    """SS and FED, each as a matrix of all scanpaths by the first `people`. `labels` has one per step."""
    timed = ~np.isnan(stack.rows[..., 2])
    repeats = np.where(timed, stack.rows[..., 2], 0) // MS_PER_SYMBOL if with_duration else 1
    strings = spell(labels, (stack.made * repeats).astype(np.intp))
    scores = compare_strings(strings, strings[:people])
    if with_duration:
        scores[:, ~timed.all(axis=1)] = np.nan
    return scores


class TrialScorer:
    """Cuts at the first fixation in `cut_at`, if given; then clusters; then cuts to seven fixations."""

    def __init__(self, people: Sequence[Scanpath], cut_at: Sequence[float] | None = None) -> None:
        self._cut_at = None if cut_at is None else Box(*cut_at)
        self._people = _checked(people)
        self.centres = cluster_people(people, self._cut_at)

    def score(self, predictions: Sequence[Scanpath]) -> dict[str, float]:
        """Mean SS and FED of each prediction against each person."""
        return _means(self._scores(_checked(predictions))[:, len(self._people) :])

    def score_people(self) -> dict[str, float]:
        """Mean SS and FED of each person against each other one."""
        if len(self._people) < 2:
            raise InputError("trial: has no pair of scanpaths to compare; give at least two")
        return _means(self._scores([])[:, *np.triu_indices(len(self._people), 1)])

    def _scores(self, predictions: list[Scanpath]) -> Floats:
        stack = Stack.of(self._people + predictions, SCORED_FIXATIONS).until(self._cut_at)
        labels = nearest_centres(stack.points, self.centres)
        return against_people(stack, len(self._people), labels, with_duration=False)


def _checked(scanpaths: Sequence[Scanpath]) -> list[Scanpath]:
    if not scanpaths or not all(isinstance(scanpath, Scanpath) for scanpath in scanpaths):
        raise InputError(f"scanpaths {excerpt(scanpaths)}: give a list of one or more Scanpath objects")
    return list(scanpaths)


def _means(scores: Floats) -> dict[str, float]:
    return {"ss": float(scores[0].mean()), "fed": float(scores[1].mean())}
