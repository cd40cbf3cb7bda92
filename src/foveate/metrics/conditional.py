"""Scores of a density of the next fixation, given the person's fixations so far."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from foveate.frames import Size
from foveate.metrics.maps import DENSITY_CELLS, Grid, as_density, centre_prior, density_scores, prior_density
from foveate.metrics.scoring import Case, Protocol, Scores
from foveate.metrics.stack import Stack
from foveate.scanpath import Floats, Scanpath

NAMES = ("conditional_information_gain", "conditional_nss", "conditional_auc")

LogDensities = Callable[[Scanpath, Floats], Floats | None]


class ConditionalScorer:
    """Information is gained over a centre prior, made of people's fixations on all the other `images`."""

    def __init__(self, cases: Sequence[Case], images: Sequence[Hashable], protocol: Protocol) -> None:
        self._cases, self._images, self._degrees = cases, images, protocol.frame_degrees
        self._chosen = [
            Stack.of(case.people, protocol.max_fixations)
            .until(case.box if protocol.cut_at_target else None)
            .chosen()
            for case in cases
        ]
        self._fractions: dict[Hashable, list[Floats]] = {}
        for case, image, chosen in zip(cases, images, self._chosen, strict=True):
            self._fractions.setdefault(image, []).append(np.concatenate(chosen) / case.frame)
        # One grid for all frames, so that the sum over images is taken once.
        self._prior_grid = Grid(cases[0].frame, DENSITY_CELLS, self._degrees)
        self._all_images = sum(centre_prior(own, self._prior_grid) for own in self._fractions.values())

    def score(self, index: int, log_densities: LogDensities) -> Scores:
        """Nothing, for a model without a density."""
        case, (grid, prior) = self._cases[index], self._prior(index)
        densities = []
        for person, chosen in zip(case.people, self._chosen[index], strict=True):
            if len(chosen):
                logs = log_densities(person.head(len(chosen) + 1), grid.centres)
                if logs is None:
                    return {}
                densities.append((chosen, as_density(np.exp(logs - logs.max(axis=1, keepdims=True)))))
        return _means(densities, grid, prior)

    def score_people(self, index: int) -> Scores:
        """Each person under the others' blurred fixations, mixed in equal parts with the prior."""
        grid, prior = self._prior(index)
        people = [chosen for chosen in self._chosen[index] if len(chosen)]
        if len(people) < 2:
            return {}
        pooled = grid.blur(np.concatenate(people))
        others = ((as_density((pooled - grid.blur(own)).clip(min=0)) + prior) / 2 for own in people)
        rows = [(own, np.tile(density, (len(own), 1))) for own, density in zip(people, others, strict=True)]
        return _means(rows, grid, prior)

    def _prior(self, index: int) -> tuple[Grid, Floats]:
        frame: Size = self._cases[index].frame
        grid, common = Grid(frame, DENSITY_CELLS, self._degrees), self._prior_grid
        weights = self._all_images - centre_prior(self._fractions[self._images[index]], common)
        prior = prior_density(weights, common)[common.locate(grid.centres / frame * common.frame)]
        return grid, prior / prior.sum()


def _means(people: Sequence[tuple[Floats, Floats]], grid: Grid, prior: Floats) -> Scores:
    if not people:
        return {}
    scores = [density_scores(densities, prior, grid.locate(chosen)) for chosen, densities in people]
    return dict(zip(NAMES, np.concatenate(scores).mean(axis=0).tolist(), strict=True))
