"""The places that people look at in one trial."""

from collections.abc import Sequence

import numpy as np

from foveate.metrics.strings import nearest_centres, squared_distances
from foveate.scanpath import Floats, Scanpath

BANDWIDTH_FACTORS = np.array([0.2, 0.5, 0.8, 1.0, 1.2, 1.5, 1.8])
# scikit-learn's defaults, which the published clusters follow.
NEIGHBOURS, TOLERANCE, MAX_SHIFTS = 0.3, 1e-3, 301
DISTANCES_AT_ONCE = 100_000


def cluster_fixations(scanpaths: Sequence[Scanpath]) -> Floats:
    """Mean-shift centres, at the first bandwidth that best makes saccades move between clusters."""
    points = np.concatenate([scanpath.points for scanpath in scanpaths])
    bandwidth = estimate_bandwidth(points)
    if bandwidth < 1e-6:  # too few distinct points to have neighbours
        return np.unique(points, axis=0)
    owners = np.repeat(np.arange(len(scanpaths)), list(map(len, scanpaths)))
    saccades = np.diff(owners) == 0

    def separation(centres: Floats) -> float:
        moved = (np.diff(nearest_centres(points, centres)) != 0)[saccades]
        return float(2 * moved.sum() - len(moved)) / len(centres)

    return max(mean_shift(points, bandwidth * BANDWIDTH_FACTORS), key=separation)


def estimate_bandwidth(points: Floats) -> float:
    """The mean distance that takes in a point's nearest 30% of all points."""
    rank = max(int(len(points) * NEIGHBOURS), 1) - 1
    squares = [
        np.partition(squared_distances(points[part], points), rank)[:, rank].copy()
        for part in _parts(len(points), points)
    ]
    return float(np.sqrt(np.concatenate(squares)).mean())


def mean_shift(points: Floats, bandwidths: Floats) -> list[Floats]:
    """The centres of scikit-learn's MeanShift at each bandwidth, with all seeds moved at once."""
    modes, radii = np.tile(points, (len(bandwidths), 1)), bandwidths.repeat(len(points))
    support = np.zeros(len(modes))
    counted = np.column_stack([points, np.ones(len(points))])
    for part in _parts(len(modes), points):
        moving = np.arange(len(modes))[part]
        for _ in range(MAX_SHIFTS):
            old, radius = modes[moving], radii[moving]
            sums = (squared_distances(old, points) <= radius[:, None] ** 2) @ counted
            modes[moving], support[moving] = sums[:, :2] / sums[:, 2:], sums[:, 2]
            moving = moving[np.hypot(*(modes[moving] - old).T) > TOLERANCE * radius]
            if not len(moving):
                break
    each = zip(np.split(modes, len(bandwidths)), np.split(support, len(bandwidths)), bandwidths, strict=True)
    return [_strongest(*found) for found in each]


def _strongest(modes: Floats, support: Floats, bandwidth: float) -> Floats:
    """Of modes within a bandwidth of each other, the one with the most points."""
    left = (modes @ [1, 1j])[np.lexsort((modes[:, 1], modes[:, 0], support))[::-1]]
    kept = []
    while len(left):
        kept.append((left[0].real, left[0].imag))
        left = left[abs(left - left[0]) > bandwidth]
    return np.array(kept)


def _parts(count: int, points: Floats) -> list[slice]:
    size = max(DISTANCES_AT_ONCE // len(points), 1)
    return [slice(first, first + size) for first in range(0, count, size)]
