"""Fixations compared with maps: blurred fixations, and densities."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foveate.frames import Size
from foveate.scanpath import Floats, Indices

MAP_CELLS, DENSITY_CELLS = 128 * 80, 64 * 40
PRIOR_BLUR_DEGREES = 3.0
# A prior starts from this many fixations spread evenly, or one from a few images would be easy to beat.
EVEN_FIXATIONS = 100
# Every density is mixed with this much of a uniform one, so that no single fixation decides a mean.
FLOOR = 0.01


@dataclass(frozen=True)
class Grid:
    """About `cells` square cells over a frame that is `degrees` wide. A map is a flat array of them."""

    frame: Size
    cells: int
    degrees: float

    @cached_property
    def shape(self) -> tuple[int, int]:
        """Columns and rows."""
        side = np.sqrt(self.frame.width * self.frame.height / self.cells)
        return max(round(self.frame.width / side), 1), max(round(self.frame.height / side), 1)

    @cached_property
    def _axes(self) -> list[Floats]:
        return [(np.arange(n) + 0.5) * size / n for n, size in zip(self.shape, self.frame, strict=True)]

    @cached_property
    def centres(self) -> Floats:
        return np.stack(np.meshgrid(*self._axes), axis=2).reshape(-1, 2)

    def locate(self, points: Floats) -> Indices:
        """A point outside the frame takes the nearest cell."""
        column, row = (points / self.frame * self.shape).astype(np.intp).T
        return np.asarray(np.ravel_multi_index((row, column), self.shape[::-1], mode="clip"))

    def blur(self, points: Floats, degrees: float = 1.0) -> Floats:
        """A Gaussian of that standard deviation around each point."""
        spread = degrees * self.frame.width / self.degrees
        across, down = (
            np.exp(-0.5 * np.minimum(np.subtract.outer(place, axis) / spread, 12).clip(min=-12) ** 2)
            for place, axis in zip(points.clip(0, self.frame).T, self._axes, strict=True)
        )
        blurred: Floats = (down.T @ across).ravel()
        return blurred


def standardise(maps: Floats) -> Floats:
    """A flat map becomes zeros, which score as chance."""
    centred = maps - maps.mean(axis=-1, keepdims=True)
    deviation = np.sqrt(np.einsum("...c,...c->...", centred, centred) / maps.shape[-1])[..., None]
    standard: Floats = centred * np.where(deviation > 1e-9, 1 / deviation.clip(min=1e-9), 0)
    return standard


def map_scores(predicted: Floats, observed: Floats, fixated: Indices) -> list[float]:
    """CC of two standardised maps, and NSS of the first at the cells that were fixated."""
    return [float(predicted @ observed) / len(observed), float(predicted[fixated].mean())]


def as_density(weights: Floats) -> Floats:
    """Each row sums to one, with the floor. Where there is no weight at all, it is uniform."""
    weights = weights + 1e-30
    density: Floats = (1 - FLOOR) * weights / weights.sum(axis=-1, keepdims=True) + FLOOR / weights.shape[-1]
    return density


def density_scores(densities: Floats, prior: Floats, fixated: Indices) -> Floats:
    """For each fixation and its density: the information gain over the prior in bits, NSS and AUC."""
    steps = np.arange(len(fixated))
    hit = densities[steps, fixated]
    auc = ((densities < hit[:, None]).mean(axis=1) + (densities <= hit[:, None]).mean(axis=1)) / 2
    return np.column_stack([np.log2(hit / prior[fixated]), standardise(densities)[steps, fixated], auc])


def centre_prior(fractions: Sequence[Floats], grid: Grid) -> Floats:
    """Where fixations, given as fractions of their frames, fall whatever the image: weights on `grid`."""
    return grid.blur(np.concatenate([np.empty((0, 2)), *fractions]) * grid.frame, PRIOR_BLUR_DEGREES)


def prior_density(weights: Floats, grid: Grid) -> Floats:
    """From the weights of `centre_prior`."""
    one_fixation = grid.blur(np.array([grid.frame]) / 2, PRIOR_BLUR_DEGREES).sum()
    return as_density(weights.clip(min=0) + EVEN_FIXATIONS * one_fixation / len(weights))
