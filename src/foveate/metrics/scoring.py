"""Every score of every trial, for people and for any number of rows of predictions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from foveate.frames import Size
from foveate.metrics.alignment import DIMENSIONS, PADDED_LENGTH, multimatch_pairs, pad_short
from foveate.metrics.maps import MAP_CELLS, Grid, map_scores, standardise
from foveate.metrics.stack import Stack
from foveate.metrics.strings import nearest_centres
from foveate.metrics.trial import SCORED_FIXATIONS, against_people, cluster_people
from foveate.progress import Track, untracked
from foveate.scanpath import Box, Floats, Scanpath

HUMAN = "human"
# COCO-Search18's screen.
FRAME_DEGREES = 54.0
PAIRS_AT_ONCE = 100_000

Scores = dict[str, float]
Labeller = Callable[[Floats], NDArray[np.integer]]


@dataclass(frozen=True)
class Protocol:
    cut_at_target: bool = False
    max_fixations: int = SCORED_FIXATIONS
    frame_degrees: float = FRAME_DEGREES


@dataclass(frozen=True)
class Case:
    """A trial, all in one frame. `predictions` names rows; `labels` says what lies under points."""

    frame: Size
    box: Box | None
    people: Sequence[Scanpath]
    predictions: Mapping[str, Sequence[Scanpath]]
    centres: Floats | None = None
    labels: Labeller | None = None


def score_cases(
    cases: Sequence[Case], protocol: Protocol, track: Track = untracked
) -> list[dict[str, Scores]]:
    """For each case, the scores of each row. One that the case does not allow is missing or NaN."""
    scores: list[dict[str, Scores]] = []
    waiting: list[CaseScores] = []
    pairs = 0
    for case in track(cases, "Scoring"):
        comparison = CaseScores(case, protocol)
        comparison.add_strings()
        scores.append(comparison.scores)
        waiting.append(comparison)
        pairs += len(comparison.pairs)
        if pairs > PAIRS_AT_ONCE or len(scores) == len(cases):
            add_multimatch(waiting)
            for comparison in waiting:
                comparison.add_maps()
                comparison.add_behaviour()
            waiting, pairs = [], 0
    return scores


class CaseScores:
    """One case's scanpaths under the protocol, people first, and the pairs of them that each row averages."""

    def __init__(self, case: Case, protocol: Protocol) -> None:
        self.case, self._protocol = case, protocol
        self._cut_at = case.box if protocol.cut_at_target else None
        rows = {HUMAN: case.people} | {name: paths for name, paths in case.predictions.items() if paths}
        everyone = [path for paths in rows.values() for path in paths]
        self.stack = Stack.of(everyone, protocol.max_fixations).until(self._cut_at)
        self._members = dict(zip(rows, _slices(list(map(len, rows.values()))), strict=True))
        self.scores: dict[str, Scores] = {name: {} for name in rows}

        # Every pair score is symmetric, so each pair of people is needed once.
        people = len(case.people)
        self.pairs = np.argwhere(np.arange(len(everyone))[:, None] > np.arange(people))
        counts = [people * (people - 1) // 2, *(len(paths) * people for paths in list(rows.values())[1:])]
        self._pairs_of = dict(zip(rows, _slices(counts), strict=True))

    def add_pair_means(self, names: Sequence[str], values: Floats) -> None:
        """`values` is pairs by names."""
        known = ~np.isnan(values)
        values = np.where(known, values, 0)
        with np.errstate(invalid="ignore"):
            for row, pairs in self._pairs_of.items():
                means = values[pairs].sum(axis=0) / known[pairs].sum(axis=0)
                self.scores[row].update(zip(names, means.tolist(), strict=True))

    def add_strings(self) -> None:
        case, stack = self.case, self.stack
        centres = cluster_people(case.people, self._cut_at) if case.centres is None else case.centres
        alphabets: dict[str, NDArray[np.integer]] = {"": nearest_centres(stack.points, centres)}
        if case.labels:
            alphabets["sem_"] = case.labels(stack.points)
        names, matrices = [], []
        for prefix, labels in alphabets.items():
            for suffix in "", "_duration":
                names += [f"{prefix}ss{suffix}", f"{prefix}fed{suffix}"]
                matrices.append(against_people(stack, len(case.people), labels, with_duration=bool(suffix)))
        self.add_pair_means(names, np.concatenate(matrices)[:, *self.pairs.T].T)

    def add_maps(self) -> None:
        grid, chosen = Grid(self.case.frame, MAP_CELLS, self._protocol.frame_degrees), self.stack.chosen()
        people = [points for points in chosen[self._members[HUMAN]] if len(points)]
        if not people:
            return
        everybody = np.concatenate(people)
        pooled = grid.blur(everybody)
        observed, fixated = standardise(pooled), grid.locate(everybody)
        for row, members in self._members.items():
            if row != HUMAN:
                scores = [
                    map_scores(standardise(grid.blur(np.concatenate(chosen[members]))), observed, fixated)
                ]
            else:
                scores = [
                    map_scores(standardise(pooled - own), standardise(own), grid.locate(points))
                    for points, own in zip(people, map(grid.blur, people), strict=True)
                    if len(people) > 1
                ]
            if scores:
                self.scores[row].update(zip(("cc", "nss"), np.mean(scores, axis=0).tolist(), strict=True))

    def add_behaviour(self) -> None:
        stack = self.stack
        columns = {
            "fixations": stack.lengths,
            "duration_ms": (stack.rows[..., 2] * stack.made).sum(axis=1) / stack.lengths,
        }
        if self.case.box:
            arrivals = stack.arrivals(self.case.box)
            columns |= {f"tfp_{step}": arrivals <= step for step in range(1, self._protocol.max_fixations)}
        values = np.column_stack(list(columns.values()))
        for row, members in self._members.items():
            self.scores[row].update(zip(columns, values[members].mean(axis=0).tolist(), strict=True))


def add_multimatch(comparisons: Sequence[CaseScores]) -> None:
    """For many trials at once, since one has too few pairs to keep NumPy busy."""
    sizes = [len(comparison.stack.lengths) for comparison in comparisons]
    stack = Stack(*map(np.concatenate, zip(*(comparison.stack for comparison in comparisons), strict=True)))
    frames = np.repeat([comparison.case.frame for comparison in comparisons], sizes, axis=0)
    pairs = np.concatenate(
        [c.pairs + part.start for c, part in zip(comparisons, _slices(sizes), strict=True)]
    )
    shortest = stack.lengths[pairs].min(axis=1)

    plain = multimatch_pairs(stack, frames, pairs)
    padded, short = plain.copy(), shortest < PADDED_LENGTH
    padded[short] = multimatch_pairs(pad_short(stack, frames), frames, pairs[short])
    names = [f"{kind}{part}" for kind in ("mm", "mm_padded") for part in ("", *(f"_{d}" for d in DIMENSIONS))]
    values = np.column_stack(
        [column for part in (plain, padded) for column in (part[:, :4].mean(axis=1), part)]
    )
    values = np.column_stack([values, shortest < 2, short])
    for comparison, own in zip(comparisons, _slices([len(c.pairs) for c in comparisons]), strict=True):
        comparison.add_pair_means([*names, "mm_share_left_out", "mm_share_padded"], values[own])


def _slices(sizes: Sequence[int]) -> Iterator[slice]:
    return (slice(start, end) for start, end in pairwise([0, *np.cumsum(sizes).tolist()]))
